-- Each result with its time, and the measures that features average.
-- key: resultId
select
    resultId,
    raceId,
    driverId,
    constructorId,
    race_time(date, time) as raced_at,
    statusId != 1 as dnf,
    ln(nullif(grid, 0)) as log_grid,
    if(position is null, null, ln(positionOrder)) as log_finish
from results
inner join races using (raceId)
