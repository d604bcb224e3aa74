-- How many races the last three years had in the 30 days ahead. More races are more chances of either outcome.
-- key: cutoff
with ends as (
    select distinct
        cutoff,
        history_end
    from entries
),

past as (
    select
        cutoff,
        raceId,
        -- Races keep their weekends, and so their place in a year of 52 weeks.
        364 - epoch(cutoff - raced_at) / 86400 % 364 as days_into_year
    from ends
    inner join starts on raced_at < history_end and raced_at >= history_end - interval 1092 day
)

select
    cutoff,
    ln(0.5 + count(distinct raceId) filter (days_into_year <= 30) / 3) as usual_races
from past
group by cutoff
