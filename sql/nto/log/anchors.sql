-- The targets' events, weighted by how near they lie to the window, in days and in steps along the user's log.
-- partition by: user_id
select
    events.*,
    exp(-days_away / 5) * if(side = 0, 1, 0.5) + 0.5 / (1 + steps_away) + 0.1 as weight,
    seconds - lag(seconds) over log as gap_before,
    lead(seconds) over log - seconds as gap_after
from events
semi join target_users using (user_id)
where steps_away <= getvariable('anchor_steps')
window log as (partition by user_id order by position)
