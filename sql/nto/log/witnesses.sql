-- Everyone's events on the targets' editions, which show what goes with them. Those of a popular edition are sampled.
-- partition by: edition_id
select
    edition_id,
    edition_id as anchor_id,  -- the name by which `neighbours` is sliced
    user_id,
    position,
    seconds,
    is_read,
    least(edition_events, getvariable('witnesses')) as edition_witnesses
from events
inner join edition_activity using (edition_id)
semi join anchors using (edition_id)
where
    edition_events > 1  -- else the only witness is the target, who has seen all that they would show
    and uniform(hash(user_id, edition_id)) * edition_events < getvariable('witnesses')
