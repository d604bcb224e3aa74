-- Each driver who takes part in the 30 days after a cutoff, and what came of it.
-- key: driverId, cutoff
with outcomes as (
    select
        'dnf' as target,
        driverId,
        raced_at as happened_at,
        dnf as outcome
    from starts
    union all
    select
        'top3' as target,
        driverId,
        race_time(date, time) - interval 1 day as happened_at,
        position <= 3 as outcome
    from qualifying
    inner join races using (raceId)
)

select
    driverId,
    cutoff,
    bool_or(outcome)::integer as label
from outcomes
inner join cutoffs on happened_at > cutoff and happened_at <= cutoff + horizon()
where target = getvariable('target')
group by driverId, cutoff
