-- The incident window holds no events. Give its dates with --set incident_start=... --set incident_end=...
select
    getvariable('incident_start') as incident_start,
    getvariable('incident_end') as incident_end,
    min(event_ts) as first_event,
    max(event_ts) as last_event
from interactions
having count(*) filter (where event_ts >= getvariable('incident_start') and event_ts < getvariable('incident_end')) = 0
