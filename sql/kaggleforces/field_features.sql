-- Each competition's field, among those who pass the entry filter.
-- key: CompetitionId
-- partition by: CompetitionId
select
    CompetitionId,
    count(*)::integer as comp_n,
    quantile_disc(rating, 0.95) as bar,  -- about what a top finish takes here
    exact_avg(rating)::real as field_rating
from history
where passes
group by CompetitionId
