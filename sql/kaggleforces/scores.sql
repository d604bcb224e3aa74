-- Each test row's chance. A team finishes together, so its members share the mean of their scores, even those
-- outside the entry filter. Other outsiders get their past rate of top finishes, shrunk toward 1 %.
-- key: CompetitionId, UserId
select
    CompetitionId,
    UserId,
    coalesce(
        from_fixed(sum(to_fixed(score)) over team) / count(score) over team,
        (coalesce(n_top3, 0) + 0.1) / (n_comps + 10)
    ) as score
from history
left join top3_scores using (CompetitionId, UserId)
where is_test
window team as (partition by CompetitionId, TeamId)
