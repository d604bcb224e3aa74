-- The form of the team that each driver last drove for, over both of its cars.
-- key: constructorId, cutoff
with teams as (
    select distinct
        constructorId,
        cutoff,
        history_end
    from entries
    inner join driver_form using (driverId, cutoff)
),

past as (
    select
        starts.*,
        cutoff,
        epoch(max(raced_at) over (partition by constructorId, cutoff) - raced_at) / 86400 as age
    from teams
    inner join starts using (constructorId)
    where raced_at < history_end and raced_at > history_end - interval 3 year
)

select
    constructorId,
    cutoff,
    decayed(log_grid, age, 90) as team_grid_season,
    decayed(log_finish, age, 60) as team_finish_season,
    decayed(dnf, age, 90) as team_dnf_season
from past
group by constructorId, cutoff
