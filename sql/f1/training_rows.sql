-- The rows whose 30 days have ended by the first cutoff to score.
-- key: driverId, cutoff
select * from features
inner join labels using (driverId, cutoff)
where cutoff + horizon() <= (select min(cutoff) from scored_cutoffs)
