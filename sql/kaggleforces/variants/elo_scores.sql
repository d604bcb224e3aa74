-- Each user's Elo rating before each entry.
-- key: CompetitionId, UserId
-- partition by: UserId
select
    history.CompetitionId,
    history.UserId,
    coalesce(elo, 1500) as score
from history
asof left join elo_updates on history.UserId = elo_updates.UserId and history.as_of > elo_updates.instant
