-- What ALS learns from. Its users and editions are capped, so that its cost stops growing with the log.
with readers as (
    select user_id from target_users
    union
    (
        select user_id from events
        where steps_away <= 1 and user_events >= 5
        group by user_id
        order by hash(user_id), user_id
        limit getvariable('als_users')
    )
),

common_editions as (
    select edition_id from edition_activity
    where edition_events >= getvariable('als_least_events')
    order by popularity desc, edition_id asc
    limit getvariable('als_editions')
)

select
    user_id,
    edition_id,
    side,
    days_away,
    exp(-days_away / 20) + 0.5 as weight
from events
semi join readers using (user_id)
semi join common_editions using (edition_id)
