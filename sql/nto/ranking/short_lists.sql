-- The targets whose list is short, and how far down the charts completes it whatever they have seen.
with lacking as (
    select user_id from target_users
    except
    select user_id from best
    where rank = 20
)

select
    user_id,
    20 + count(edition_id) as depth
from lacking
left join seen using (user_id)
group by user_id
