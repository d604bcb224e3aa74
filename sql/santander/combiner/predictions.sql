-- Each test row's probability. Every cell's score holds the combiner's intercept, which the row must count only once.
with cell_scores as (
    select
        cell,
        to_fixed(log_odds(score)) as fixed
    from combiner_scores
),

row_scores as (
    select
        row_id,
        sum(fixed) as total
    from row_cells
    inner join cell_scores using (cell)
    where row_id < 0
    group by row_id
),

extra_intercepts as (
    select any_value(fixed) * (select count(*) - 1 from variables) as excess
    from cell_scores
    where cell = -1
)

select
    ID_code,
    1 / (1 + exp(from_fixed(excess - total))) as score
from test_rows
inner join row_scores using (row_id)
cross join extra_intercepts
