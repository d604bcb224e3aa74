-- Three columns for each variable: its value, that value's count over the real rows, and their product.
-- The target is in the key only to be carried along, and is null for a test row. The training rows then need no
-- join, which would upset their order and leave the learner 600 columns to sort.
-- key: ID_code, target
-- for each column: train.var_*
-- combine: join
with test_values as (
    select columns(lambda c: c = getvariable('column')) as value from test
),

row_values as (
    select
        ID_code,
        target,
        columns(lambda c: c = getvariable('column')) as value,
        true as is_real
    from train
    union all
    select
        test_rows.ID_code,
        null as target,
        test_values.value,
        is_real
    from test_values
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
    ID_code,
    target,
    value::float as value,
    frequency,
    (value * frequency)::float as product
from row_values
inner join counts using (value)
