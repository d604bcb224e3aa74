-- The most popular editions, and then those with no events, as far down as any short list needs.
with known as (
    select edition_id, popularity from edition_activity
    union all
    select edition_id, null as popularity from listings
    anti join edition_activity using (edition_id)
),

leaders as (
    select * from known
    order by popularity desc nulls last, edition_id asc
    limit (select coalesce(max(depth), 0) from short_lists)
)

select
    edition_id,
    row_number() over (order by popularity desc nulls last, edition_id asc) as place
from leaders
