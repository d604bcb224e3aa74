-- What the model of each variable learns from and scores: every cell that holds a row, once for each fold.
-- key: cell, fold
with occupied as (
    select cell from cell_totals
    union
    select cell from row_cells
    where row_id < 0
),

grid as (
    select
        cell,
        unnest(range(getvariable('inner_folds')))::integer as fold
    from occupied
),

sized as (
    select
        cell,
        fold,
        variable_of(cell) as variable,
        bin_of(cell) as bin,
        level_of(cell) as level,
        coalesce(size, 0) as size,
        coalesce(positives, 0) as positives
    from grid
    left join cell_totals using (cell, fold)
)

select
    *,
    -- How much commoner the value is than its neighbours, in standard deviations of a count left to chance.
    (level - coalesce(sum(level * size) over same_bin / nullif(sum(size) over same_bin, 0), 0)) / 2.5 as surplus,
    positives / nullif(size, 0) as positive_rate
from sized
window same_bin as (partition by variable, bin)
