-- A score for every test row. Variants that score only those who pass the entry filter put the others last.
-- key: Id
select
    entry_id(CompetitionId, UserId) as Id,
    coalesce(score, 0)::double as pred_score
from test
left join scores using (CompetitionId, UserId)
