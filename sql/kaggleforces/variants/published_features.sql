-- The published solution's 28 features, for the test and for competitions since 2014.
-- key: CompetitionId, UserId
-- partition by: CompetitionId
select
    published_history.* exclude (submission_counts),
    as_of,
    is_test,
    label,
    n_comps,
    subs,
    subs / submission_counts as subs_mean,
    n_top3,
    n_top3 / n_comps as rate_top3,
    team_mean,
    days_since_last,
    logpct_ewm,
    team_size,
    comp_n,
    min(logpct_mean) over (partition by history.CompetitionId, TeamId) as team_best_logpct,
    team_sum_top3,
    (rank() over field / comp_n + cume_dist() over field) / 2 as rank_in_comp  -- ties share their mean rank
from history
inner join published_history using (CompetitionId, UserId)
inner join field_features using (CompetitionId)
inner join team_features using (CompetitionId, TeamId)
where passes and (is_test or as_of >= timestamp '2014-01-01')
window field as (partition by history.CompetitionId order by logpct_ewm)
