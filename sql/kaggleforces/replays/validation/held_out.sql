-- Entries from the cut on, by users who had passed the entry filter before it.
-- key: CompetitionId, UserId
with regulars as (
    select UserId
    from train
    where EnabledDate < (select cut_at from cut)
    group by UserId
    having passes_filter(count(*), sum(n_submissions))
)

select
    CompetitionId,
    UserId,
    in_top3(PrivateLeaderboardRank / TotalTeams) as label
from train
inner join regulars using (UserId)
where EnabledDate >= (select cut_at from cut)
