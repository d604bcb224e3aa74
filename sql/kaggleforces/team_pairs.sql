-- Each pair of team-mates, once, in the history and the test.
-- key: CompetitionId, UserId, mate_id
-- partition by: CompetitionId
with rosters as not materialized (
    select CompetitionId, TeamId, UserId from teams
    union all
    select CompetitionId, TeamId, UserId from test
),

members as not materialized (
    select * from rosters
    -- More than 20 is a tie rather than a team, and its pairs would be too many.
    qualify count(*) over (partition by CompetitionId, TeamId) <= 20
)

select
    users.CompetitionId,
    users.UserId,
    mates.UserId as mate_id
from members as users
inner join members as mates using (CompetitionId, TeamId)
where users.UserId < mates.UserId
