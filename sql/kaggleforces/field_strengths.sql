-- How strong each competition's entrants had shown themselves to be: the mean of their best earlier results.
-- Means would not do, since those who only meet strong fields have middling ones. A newcomer counts as average.
-- key: CompetitionId
select
    CompetitionId,
    exact_avg(coalesce(best_performance, 0)) as strength
from timeline
where is_entry and not is_test
group by CompetitionId
