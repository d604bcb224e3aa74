-- The competitions that started before the cut.
select * from train
where EnabledDate < (select test_start from cutoffs)
