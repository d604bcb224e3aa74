-- What each user had done before each entry. Test rows outside the entry filter are kept, since they need a score.
-- key: CompetitionId, UserId
-- partition by: UserId
with events as (
    select
        timeline.*,
        performance + strength as skill,  -- the result, adjusted for the field
        case when pct is not null then recency(career_days, 730) end as slow,
        case when pct is not null then recency(career_days, 180) end as fast
    from timeline
    left join field_strengths using (CompetitionId)
),

totals as (
    select
        CompetitionId,
        UserId,
        TeamId,
        instant as as_of,
        is_entry,
        is_test,
        label,
        best_performance,
        career_days,
        count(pct) over earlier as n_comps,
        sum(n_submissions) over earlier as subs,
        sum(in_top3(pct)) over earlier as n_top3,
        sum(members) over earlier as members_sum,
        sum(case Medal when 1 then 9 when 2 then 3 when 3 then 1 else 0 end) over earlier as medal_points,
        max(case when pct is not null then instant end) over earlier as last_result_at,
        sum(to_fixed(skill)) over earlier as skill_sum,
        sum(to_fixed(slow)) over earlier as slow_weight,
        sum(to_fixed(slow * ln(pct))) over earlier as slow_logpct,
        sum(to_fixed(slow * skill)) over earlier as slow_skill,
        sum(to_fixed(slow * (public_performance - performance))) over earlier as slow_public_edge,
        sum(millionths(fast)) over earlier as fast_weight,
        sum(millionths(fast * skill)) over earlier as fast_skill,
        sum(millionths(fast * exp(0.7 * skill))) over earlier as fast_upside
    from events
    window earlier as (  -- competitions at the same instant are not each other's history
        partition by UserId order by instant groups between unbounded preceding and 1 preceding
    )
)

select
    CompetitionId,
    UserId,
    TeamId,
    as_of,
    is_test,
    label,
    passes_filter(n_comps, subs) as passes,
    n_comps::integer as n_comps,
    subs::bigint as subs,
    n_top3::integer as n_top3,
    medal_points::integer as medal_points,
    (members_sum / n_comps)::real as team_mean,
    floor(days_between(last_result_at, as_of))::integer as days_since_last,
    floor(career_days)::integer as career_days,
    (fast_weight / 1e6 / recency(totals.career_days, 180))::real as activity,
    best_performance,
    slow_logpct / slow_weight as logpct_ewm,
    (from_fixed(skill_sum) / n_comps)::real as skill_mean,
    (slow_skill / slow_weight)::real as skill_slow,
    (slow_public_edge / slow_weight)::real as public_edge,
    (fast_skill / fast_weight)::real as skill_fast,
    -- A soft maximum of recent results: a top finish takes a good day, and bad days say little.
    (ln(greatest(fast_upside, 1) / fast_weight) / 0.7)::real as rating
from totals
where is_entry and (passes or is_test)
