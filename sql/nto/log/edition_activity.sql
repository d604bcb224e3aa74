-- When and how each edition was logged.
-- partition by: edition_id
select
    edition_id,
    count(*) as edition_events,
    count(*) filter (where side < 0) as events_before,
    count(*) filter (where side = 0) as events_inside,
    count(*) filter (where side > 0) as events_after,
    exact_sum(exp(-days_away / 10)) as popularity,
    exact_sum(exp(-days_away / 10) / user_events) as popularity_with_newcomers,
    exact_avg(is_read::integer) as read_share,
    exact_avg(rating) as mean_rating,
    exact_avg(ln(user_events)) as audience_activity,
    min(day) as first_day
from events
group by edition_id
