-- The default features, with the Elo rating and its rank in the field.
-- key: CompetitionId, UserId
-- partition by: CompetitionId
select
    features.*,
    score as elo,
    percent_rank() over (partition by features.CompetitionId order by score) as elo_rank
from features
inner join elo_scores using (CompetitionId, UserId)
