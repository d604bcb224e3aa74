-- The rows to predict, and where each one's history ends.
-- The benchmark takes from the future which drivers have a row, so no feature may look across a cutoff's rows.
-- key: driverId, cutoff
select
    driverId,
    cutoff,
    if(getvariable('frozen'), least(cutoff, timestamp '2010-01-01'), cutoff) as history_end
from labels
