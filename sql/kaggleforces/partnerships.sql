-- Each pair of team-mates at each entry, and their record together until then.
-- key: CompetitionId, UserId, mate_id
-- partition by: UserId
with rosters as (
    select CompetitionId, TeamId, UserId from teams
    union all
    select CompetitionId, TeamId, UserId from test
),

squads as (
    select
        CompetitionId,
        TeamId,
        list(UserId) as mate_ids
    from rosters
    group by CompetitionId, TeamId
    having count(*) between 2 and 20  -- any more is a tie rather than a team, and its pairs are too many
),

pairs as (
    select UserId, CompetitionId, TeamId, instant, is_entry, pct, unnest(mate_ids) as mate_id
    from timeline
    inner join squads using (CompetitionId, TeamId)
)

select
    CompetitionId,
    TeamId,
    UserId,
    mate_id,
    count(pct) over earlier as times_together,
    coalesce(sum(in_top3(pct)) over earlier, 0)::integer as top3_together
from pairs
where UserId < mate_id
window earlier as (partition by UserId, mate_id order by instant groups between unbounded preceding and 1 preceding)
qualify is_entry
