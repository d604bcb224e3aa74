-- Each genre's share of what a target logged.
-- partition by: user_id
with weights as (
    select
        user_id,
        genre_id,
        sum(to_fixed(weight)) as weight
    from anchors
    inner join edition_genres using (edition_id)
    group by user_id, genre_id
)

select
    user_id,
    genre_id,
    weight / sum(weight) over (partition by user_id) as affinity
from weights
