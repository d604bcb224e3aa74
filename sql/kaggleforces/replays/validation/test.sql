-- The held-out rows as the real test gives them, with team ids that say nothing of the rank.
select
    CompetitionId,
    UserId,
    coalesce(TeamId, UserId) as TeamId
from held_out
left join teams using (CompetitionId, UserId)
