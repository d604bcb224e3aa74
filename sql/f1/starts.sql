-- Each result with its time, and the measures that features average.
-- key: resultId
select
    resultId,
    raceId,
    driverId,
    constructorId,
    race_time(date, time) as raced_at,
    statusId != 1 as dnf,
    position is null as retired,
    if(retired, null, dnf) as lapped,
    ln(nullif(grid, 0)) as log_grid,
    grid between 1 and 3 as front,
    if(retired, null, ln(positionOrder)) as log_finish
from results
inner join races using (raceId)
