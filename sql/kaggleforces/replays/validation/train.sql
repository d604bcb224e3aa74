-- The competitions that started before the cut.
select * from train
where EnabledDate < (select cut_at from cut)
