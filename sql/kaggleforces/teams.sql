-- The members of past teams of two or more, rebuilt from equal private ranks.
-- A team is named after its lowest UserId, which says nothing of its rank.
-- key: CompetitionId, UserId
-- partition by: CompetitionId
-- audit exception: team-mates are found by their equal ranks, but the rank is not kept; the real test gives TeamId
with shared_ranks as (
    select
        CompetitionId,
        PrivateLeaderboardRank,
        min(UserId) as TeamId,
        count(*)::integer as members
    from train
    group by CompetitionId, PrivateLeaderboardRank
    having count(*) > 1
)

select
    CompetitionId,
    UserId,
    TeamId,
    members
from train
inner join shared_ranks using (CompetitionId, PrivateLeaderboardRank)
