-- How well the members of each team know each other, among those who pass the entry filter.
-- Old friends start together, whereas strangers tend to merge late, when they are already doing well.
-- key: CompetitionId, TeamId
-- partition by: CompetitionId
with entrants as not materialized (
    select CompetitionId, UserId from history
    where passes
)

select
    pairs.CompetitionId,
    pairs.TeamId,
    count(*) filter (where times_together = 0)::integer as team_new_pairs,
    max(times_together)::integer as team_times_together,
    max(top3_together) as team_top3_together
from partnerships as pairs
inner join entrants as users on pairs.CompetitionId = users.CompetitionId and pairs.UserId = users.UserId
inner join entrants as mates on pairs.CompetitionId = mates.CompetitionId and pairs.mate_id = mates.UserId
group by pairs.CompetitionId, pairs.TeamId
