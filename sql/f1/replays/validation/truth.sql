-- The labels of the judged period.
-- key: driverId, cutoff
select * from labels
semi join judged using (cutoff)
