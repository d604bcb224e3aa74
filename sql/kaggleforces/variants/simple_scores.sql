-- Test rows ranked by one fact about the user, with no model. Those with no history come last.
-- key: CompetitionId, UserId
select
    CompetitionId,
    UserId,
    case getvariable('rank_by')
        when 'n_comps' then n_comps
        when 'rate_top3' then n_top3 / n_comps
        when 'logpct_ewm' then -logpct_ewm
        else error('rank_by must be n_comps, rate_top3 or logpct_ewm')
    end as score
from history
where is_test and n_comps > 0
