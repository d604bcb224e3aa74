-- Each team, solo ones too, among those who pass the entry filter.
-- key: CompetitionId, TeamId
-- partition by: CompetitionId
select
    CompetitionId,
    TeamId,
    count(*)::integer as team_size,
    sum(n_top3)::integer as team_sum_top3,
    max(rating) as team_best_rating,
    exact_avg(skill_slow)::real as team_skill,
    (percent_rank() over (partition by CompetitionId order by max(rating) desc))::real as team_rank
from history
where passes
group by CompetitionId, TeamId
