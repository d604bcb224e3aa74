-- Each driver's form, with recent races counting the most.
-- key: driverId, cutoff
with past as (
    select
        starts.*,
        cutoff,
        epoch(cutoff - raced_at) / 86400 as days_ago,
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
    ln(1 + min(days_ago)) as log_days_away,
    ln(count(*)) as log_starts,
    decayed(log_grid, age, 20) as grid_now,
    decayed(log_grid, age, 90) as grid_season,
    decayed(log_grid, age, 365) as grid_career,
    decayed(front, age, 60) as front_season,
    decayed(front, age, 365) as front_career,
    decayed(log_finish, age, 60) as finish_season,
    decayed(log_finish, age, 365) as finish_career,
    decayed(dnf, age, 60) as dnf_season,
    decayed(dnf, age, 365) as dnf_career,
    decayed(lapped, age, 120) as lapped_season,
    decayed(retired, age, 365) as retired_career
from past
group by driverId, cutoff
