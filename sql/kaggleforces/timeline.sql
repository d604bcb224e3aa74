-- Each user's entries, which need features, and results, which are history from their instant on.
-- One row is both, unless ended_only moves the result to the deadline.
-- partition by: UserId
with past as (
    select
        train.*,
        coalesce(teams.TeamId, train.UserId) as TeamId,
        coalesce(teams.members, 1) as members,
        PrivateLeaderboardRank / TotalTeams as pct,
        case when DeadlineDate < (select labels_before from cutoffs) then in_top3(pct) end as label
    from train
    left join teams using (CompetitionId, UserId)
),

events as (
    select
        UserId,
        CompetitionId,
        TeamId,
        case when getvariable('ended_only') then DeadlineDate else EnabledDate end as instant,
        not getvariable('ended_only') as is_entry,
        false as is_test,
        label,
        pct,
        log_odds(PrivateLeaderboardRank, TotalTeams) as performance,
        log_odds(coalesce(PublicLeaderboardRank, PrivateLeaderboardRank), TotalTeams) as public_performance,
        (PrivateLeaderboardRank - PublicLeaderboardRank) / TotalTeams as shake,
        n_submissions,
        Medal,
        members
    from past
    union all by name
    select UserId, CompetitionId, TeamId, EnabledDate as instant, true as is_entry, false as is_test, label
    from past
    where getvariable('ended_only')
    union all by name
    select UserId, CompetitionId, TeamId, test_start as instant, true as is_entry, true as is_test
    from test
    cross join cutoffs
)

select
    *,
    max(performance) over earlier as best_performance,
    days_between(min(instant) over (partition by UserId), instant) as career_days
from events
window earlier as (partition by UserId order by instant groups between unbounded preceding and 1 preceding)
