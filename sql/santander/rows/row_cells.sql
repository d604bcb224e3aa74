-- The cell of each row in each variable. Values are counted exactly, over the training rows and the real test rows.
-- for each column: train.var_*
with row_values as (
    select
        train_row_id() as row_id,
        columns(lambda c: c = getvariable('column')) as value,
        true as is_real
    from train
    union all
    select
        row_id,
        columns(lambda c: c = getvariable('column')) as value,
        is_real
    from test
    positional join test_rows
),

frequencies as (
    select
        value,
        count_if(is_real) as frequency
    from row_values
    group by value
),

this_variable as (
    select any_value(columns(*))  -- an aggregate shows the planner that this is one row
    from variables
    where name = getvariable('column')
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
