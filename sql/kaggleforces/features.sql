-- What the model sees of each entry that passes the filter. Skills are measured from the field's bar, since
-- the top 3 % is a fixed number of places. The label is null for test rows.
-- key: CompetitionId, UserId
-- partition by: CompetitionId
select
    CompetitionId,
    UserId,
    as_of,
    is_test,
    label,
    n_comps,
    (subs / n_comps)::real as subs_mean,
    (n_top3 / n_comps)::real as rate_top3,
    medal_points,
    team_mean as usual_team_size,
    days_since_last,
    career_days,
    activity,
    best_performance,
    logpct_ewm::real as logpct_ewm,
    rating - bar as rating_lead,
    skill_mean - bar as skill_mean_lead,
    skill_slow - bar as skill_slow_lead,
    skill_fast - bar as skill_fast_lead,
    skill_slow + public_edge - bar as skill_public_lead,
    public_edge,
    skill_fast - skill_slow as trend,
    rating - skill_fast as volatility,
    comp_n,
    bar,
    bar - field_rating as field_spread,
    team_size,
    team_sum_top3,
    team_best_rating - bar as team_rating_lead,
    team_skill - bar as team_skill_lead,
    team_rank,
    coalesce(team_new_pairs, 0) as team_new_pairs,
    coalesce(team_times_together, 0) as team_times_together,
    coalesce(team_top3_together, 0) as team_top3_together
from history
inner join field_features using (CompetitionId)
inner join team_features using (CompetitionId, TeamId)
left join reunions using (CompetitionId, TeamId)
where passes
