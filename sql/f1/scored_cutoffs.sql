-- A build scores the test period, with a model fitted once on all before it.
-- key: cutoff
select cutoff from cutoffs
where period = 'test'
