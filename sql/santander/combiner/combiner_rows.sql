-- The out-of-fold evidence on each sampled training row, summed over the variables.
-- key: ID_code
with sampled_cells as materialized (  -- or the planner may join rows to evidence on the fold alone
    select
        row_id,
        fold,
        cell
    from row_cells
    inner join train_rows using (row_id)
    where is_sampled
),

evidence as (
    select
        row_id,
        from_fixed(sum(columns('^by_')))
    from sampled_cells
    inner join cell_evidence using (cell, fold)
    group by row_id
)

select
    ID_code,
    fold,
    target,
    columns('^by_')
from train_rows
inner join evidence using (row_id)
