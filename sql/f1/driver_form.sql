-- Each driver's form, with recent races counting the most.
-- key: driverId, cutoff
with past as (
    select
        starts.*,
        cutoff,
        epoch(history_end - raced_at) / 86400 as days_ago,
        -- Ages count from the driver's own latest race, so that a long absence leaves weights to divide by.
        days_ago - min(days_ago) over (partition by driverId, cutoff) as age
    from entries
    inner join starts using (driverId)
    where raced_at < history_end
)

select
    driverId,
    cutoff,
    arg_max(constructorId, (raced_at, resultId)) as constructorId,
    min(days_ago) as days_away,
    decayed(log_grid, age, 90) as grid_season,
    decayed(log_finish, age, 60) as finish_season,
    decayed(dnf, age, 60) as dnf_season
from past
group by driverId, cutoff
