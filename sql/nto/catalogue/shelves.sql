-- The anchors that the catalogue knows, with their entries.
-- partition by: user_id
select
    user_id,
    side,
    weight,
    catalogue.*
from anchors
inner join catalogue using (edition_id)
