-- One event for each user and edition, numbered along the user's log. `side` is -1 before the window, 0 inside it and
-- 1 after. Of a very long log, only the part around the window is kept.
-- partition by: user_id
with bounds as (
    select
        epoch_ms(getvariable('incident_start')) // 1000 as opens,
        epoch_ms(getvariable('incident_end')) // 1000 as closes
),

pairs as (
    select
        user_id,
        edition_id,
        max(epoch_ms(event_ts) // 1000) as seconds,
        max(event_type) = 2 as is_read,
        max(rating) as rating
    from interactions
    group by user_id, edition_id
),

numbered as (
    select
        pairs.*,
        (seconds >= closes)::integer - (seconds < opens)::integer as side,
        greatest(opens - seconds, seconds - closes, 0) / 86400 as days_away,
        (seconds - opens) / 86400 as day,
        row_number() over (partition by user_id order by seconds, edition_id)::integer as position
    from pairs
    cross join bounds
),

sizes as (
    select
        user_id,
        count(*) as user_events,
        count(*) filter (where seconds < opens) as last_before,
        count(*) filter (where seconds < closes) as last_inside
    from pairs
    cross join bounds
    group by user_id
)

select
    numbered.*,
    user_events,
    greatest(last_before + 1 - position, position - last_inside, 0) as steps_away
from numbered
inner join sizes using (user_id)
where abs(position - (last_before + last_inside) // 2) <= getvariable('longest_log') // 2
