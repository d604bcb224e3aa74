-- The candidates of every replayed incident, labelled by whether it lost them.
-- key: fold, user_id, edition_id
-- partition by: user_id
select
    features.*,
    (truth.user_id is not null)::integer as label
from incident.features
left join incident.truth using (fold, user_id, edition_id)
