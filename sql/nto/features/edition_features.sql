-- Each candidate's activity. It is joined here, or each of the many slices of `features` would hold every edition's.
-- partition by: user_id
select
    user_id,
    edition_activity.*
from shortlist
inner join edition_activity using (edition_id)
