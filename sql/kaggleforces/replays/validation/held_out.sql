-- Entries from the cut on, by users who had passed the entry filter before it.
-- key: CompetitionId, UserId
with regulars as (
    select UserId
    from train
    group by UserId
    having passes_filter(count(*), sum(n_submissions))
)

select
    CompetitionId,
    UserId,
    label
from outcomes
inner join regulars using (UserId)
where EnabledDate >= (select test_start from cutoffs)
