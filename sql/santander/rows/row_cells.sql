-- The cell of each row in each variable. Values are counted exactly, over the training rows and the real test rows.
-- for each column: train.var_*
with test_values as (
    select
        test_row_id() as row_id,
        columns(lambda c: c = getvariable('column')) as value
    from test
),

row_values as (
    select
        train_row_id() as row_id,
        columns(lambda c: c = getvariable('column')) as value,
        true as is_real
    from train
    union all
    select
        row_id,
        value,
        is_real
    from test_values
    inner join test_rows using (row_id)
),

frequencies as (
    select
        value,
        sum(is_real::integer) as frequency
    from row_values
    group by value
),

this_variable as (
    select *
    from variables
    where name = getvariable('column')
    limit 1  -- tells the planner that value_cells is the smaller side of the last join
),

value_cells as (
    select
        value,
        cell_of(variable, value_bin(value, low, high), count_level(frequency)) as cell
    from frequencies
    cross join this_variable
)

select
    row_id,
    cell
from row_values
inner join value_cells using (value)
