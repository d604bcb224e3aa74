-- The unseen editions that lie closest to a target's anchors in other users' logs.
-- partition by: user_id
with totals as (
    select
        user_id,
        neighbours.edition_id,
        exact_sum(weight * strength) as score
    from anchors
    inner join neighbours on anchors.edition_id = neighbours.anchor_id
    where weight * strength > getvariable('faintest_link')
    group by user_id, neighbours.edition_id
),

leaders as (
    select
        *,
        row_number() over (partition by user_id order by score desc, edition_id asc) as rank
    from totals
    anti join seen using (user_id, edition_id)
    qualify rank <= getvariable('from_neighbours')
)

select
    *,
    to_fixed(score) / sum(to_fixed(score)) over (partition by user_id) as share
from leaders
