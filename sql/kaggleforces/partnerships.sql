-- Each pair of team-mates at each entry, and their record together until then.
-- key: CompetitionId, UserId, mate_id
-- partition by: UserId
select
    CompetitionId,
    TeamId,
    UserId,
    mate_id,
    count(pct) over earlier as times_together,
    coalesce(sum(in_top3(pct)) over earlier, 0)::integer as top3_together
from timeline
inner join team_pairs using (CompetitionId, UserId)
window earlier as (partition by UserId, mate_id order by instant groups between unbounded preceding and 1 preceding)
qualify is_entry
