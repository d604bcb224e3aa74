-- When each past competition ran.
-- key: CompetitionId
select
    CompetitionId,
    min(EnabledDate) as started_at,
    max(EnabledDate) as latest_start,
    min(DeadlineDate) as earliest_end,
    max(DeadlineDate) as ended_at
from train
group by CompetitionId
