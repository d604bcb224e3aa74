-- The pairs with an event inside the incident window: what a replay can lose.
-- partition by: user_id
select distinct
    user_id,
    edition_id
from interactions
where event_ts >= getvariable('incident_start') and event_ts < getvariable('incident_end')
