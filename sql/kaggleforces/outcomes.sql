-- Whether each past entry finished in the top 3 %, for validation to hold out.
select
    CompetitionId,
    UserId,
    EnabledDate,
    in_top3(PrivateLeaderboardRank / TotalTeams) as label
from train
