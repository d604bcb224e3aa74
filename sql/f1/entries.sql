-- The rows to predict, and where each one's history ends.
-- key: driverId, cutoff
-- audit exception: the benchmark takes from the future which drivers have a row, so no feature looks across rows
select
    driverId,
    cutoff,
    if(getvariable('frozen'), least(cutoff, timestamp '2010-01-01'), cutoff) as history_end
from labels
