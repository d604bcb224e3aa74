-- The rows to score.
-- key: driverId, cutoff
select * from features
semi join scored_cutoffs using (cutoff)
