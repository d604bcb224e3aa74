-- The training rows' labels, and the guessed labels of test rows.
select * from labels
union all by name
select * from pseudo_labels
