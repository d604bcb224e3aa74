-- Every row of a competition needs the same EnabledDate, and a DeadlineDate that is not before it.
select * from competitions
where started_at <> latest_start or earliest_end < started_at
