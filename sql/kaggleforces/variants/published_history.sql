-- The published solution's user features that the default model does without.
-- key: CompetitionId, UserId
-- partition by: UserId
with totals as (
    select
        CompetitionId,
        UserId,
        instant,
        is_entry,
        count(pct) over earlier as results,
        count(n_submissions) over earlier as submission_counts,
        count(shake) over earlier as shakes,
        sum(to_fixed(pct)) over earlier as pct_sum,
        sum(to_fixed(ln(pct))) over earlier as logpct_sum,
        sum(to_fixed(shake)) over earlier as shake_sum,
        median(pct) over earlier as pct_median,
        min(pct) over earlier as pct_best,
        count(case when pct <= 0.1 then 1 end) over earlier as n_top10,
        count(case when Medal = 1 then 1 end) over earlier as n_gold,
        count(case when Medal = 2 then 1 end) over earlier as n_silver,
        count(case when Medal = 3 then 1 end) over earlier as n_bronze,
        min(case when pct is not null then instant end) over earlier as first_result_at,
        count(pct) over two_years as n_comps_2y,
        -- Of two results at one instant, the higher CompetitionId counts as the later.
        max_by(
            { 'pct': pct, 'subs': n_submissions }, case when pct is not null then (instant, CompetitionId) end, 5
        ) over earlier as last5
    from timeline
    window
        earlier as (partition by UserId order by instant groups between unbounded preceding and 1 preceding),
        two_years as (
            partition by UserId order by epoch_us(instant)
            range between 63071999999999 preceding and 1 preceding  -- under 730 days, in microseconds
        )
)

select
    CompetitionId,
    UserId,
    submission_counts,
    from_fixed(pct_sum) / results as pct_mean,
    pct_median,
    pct_best,
    from_fixed(logpct_sum) / results as logpct_mean,
    n_top10,
    n_gold,
    n_silver,
    n_bronze,
    from_fixed(shake_sum) / shakes as shake_mean,
    floor(days_between(first_result_at, instant))::integer as days_since_first,
    list_avg([result.pct for result in last5]) as pct_last5,
    list_avg([ln(result.pct) for result in last5]) as logpct_last5,
    list_sum([in_top3(result.pct) for result in last5])::integer as top3_last5,
    list_avg([result.subs for result in last5]) as subs_last5,
    n_comps_2y
from totals
where is_entry and results >= getvariable('min_competitions')
