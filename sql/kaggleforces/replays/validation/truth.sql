-- Who finished in the top 3 %.
-- key: Id
select
    entry_id(CompetitionId, UserId) as Id,
    label
from held_out
