-- For the targets whose list is short, enough of the most popular editions to complete it whatever they have seen.
-- partition by: user_id
with places as (
    select
        user_id,
        unnest(range(1, depth + 1)) as place
    from short_lists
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
