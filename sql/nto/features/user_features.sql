-- Each target's habits.
-- partition by: user_id
select
    user_id,
    max(user_events) as user_events,
    count(*) filter (where side = 0) as user_inside,
    min(day) as user_first_day,
    max(day) as user_last_day,
    exact_avg((gap_before < 600)::integer) as user_burst_share,
    exact_sum(weight * is_read::integer) / exact_sum(weight) as user_read_share,
    exact_sum(weight * ln(edition_events)) / exact_sum(weight) as user_mainstream,
    exact_sum(weight * events_inside / edition_events) / exact_sum(weight) as user_topicality,
    exact_avg(publication_year) as user_year,
    exact_avg(audience_activity) as user_audience
from anchors
inner join edition_activity using (edition_id)
left join catalogue using (edition_id)
group by user_id
