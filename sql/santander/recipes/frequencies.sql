-- Three columns for each variable: its value, that value's count over the real rows, and their product.
-- key: row_id
-- for each column: train.var_*
-- combine: join
with row_values as (
    select
        row_id,
        columns(lambda c: c = getvariable('column')) as value,
        true as is_real
    from train
    positional join train_ranks
    union all
    select
        row_id,
        columns(lambda c: c = getvariable('column')) as value,
        is_real
    from test
    positional join test_rows
),

counts as (
    select
        value,
        count_if(is_real)::integer as frequency
    from row_values
    group by value
)

select
    row_id,
    value::float as value,
    frequency,
    (value * frequency)::float as product
from row_values
inner join counts using (value)
