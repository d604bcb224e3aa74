-- Every column but the key is a feature. A newcomer's form is null.
-- key: driverId, cutoff
select
    * exclude (history_end, constructorId, days_away),
    coalesce(days_away > 250, true) as is_newcomer
from entries
left join driver_form using (driverId, cutoff)
left join team_form using (constructorId, cutoff)
left join seasons using (cutoff)
