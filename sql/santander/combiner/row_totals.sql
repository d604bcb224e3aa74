-- The sum of the scores of each test row's cells, in fixed point.
-- partition by: test_row
with cell_scores as (
    select
        cell,
        to_fixed(log_odds(score)) as fixed
    from combiner_scores
),

totals as (
    select
        row_id,
        sum(fixed) as total
    from row_cells
    inner join cell_scores using (cell)
    where row_id < 0
    group by row_id
)

select
    row_id as test_row,
    ID_code,
    total
from totals
inner join test_rows using (row_id)
