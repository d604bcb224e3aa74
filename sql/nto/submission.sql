-- Twenty editions for each target, likeliest first. One that they have seen comes in only when no other is left.
-- key: user_id, rank
-- partition by: user_id
with choices as (
    select user_id, edition_id, 0 as tier, rank as place from best
    union all
    select user_id, edition_id, if(is_seen, 2, 1) as tier, place from fillers
)

select
    user_id,
    edition_id,
    row_number() over (partition by user_id order by tier, place) as rank
from choices
qualify rank <= 20
