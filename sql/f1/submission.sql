-- The probability of the target, for each driver and cutoff.
-- key: driverId, cutoff
select * from scores
