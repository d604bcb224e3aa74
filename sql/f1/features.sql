-- Every column but the key is a feature. A newcomer's form is null.
-- key: driverId, cutoff
select
    * exclude (history_end, constructorId),
    (log_starts is null or log_days_away > ln(250))::integer as is_newcomer
from entries
left join driver_form using (driverId, cutoff)
left join team_form using (constructorId, cutoff)
left join seasons using (cutoff)
