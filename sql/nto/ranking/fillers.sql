-- For the targets whose list is short, enough of the most popular editions to complete it whatever they have seen.
with short_lists as (
    select user_id from target_users
    except
    select user_id from best
    where rank = 20
),

needs as (
    select
        user_id,
        20 + count(edition_id) as depth
    from short_lists
    left join seen using (user_id)
    group by user_id
),

known as (
    select edition_id from edition_activity
    union
    select edition_id from listings
),

charts as (
    select
        edition_id,
        row_number() over (order by popularity desc nulls last, edition_id asc) as place
    from known
    left join edition_activity using (edition_id)
    where exists (select 1 from needs)
),

places as (
    select
        user_id,
        unnest(range(1, depth + 1)) as place
    from needs
)

select
    user_id,
    edition_id,
    place,
    seen.user_id is not null as is_seen
from places
inner join charts using (place)
left join seen using (user_id, edition_id)
anti join best using (user_id, edition_id)
