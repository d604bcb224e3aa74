-- Each test row's probability. Every cell's score holds the combiner's intercept, which the row must count only once.
with extra_intercepts as (
    select to_fixed(log_odds(any_value(score))) * (select count(*) - 1 from variables) as excess
    from combiner_scores
    where cell = -1
)

select
    ID_code,
    1 / (1 + exp(from_fixed(excess - total))) as score
from row_totals
cross join extra_intercepts
