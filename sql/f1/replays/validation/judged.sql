-- The cutoffs of the period to judge.
select cutoff from cutoffs
where period = getvariable('period')
