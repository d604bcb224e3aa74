-- Three columns for each variable: its value, that value's count over the real rows, and their product.
-- key: ID_code, is_test
-- for each column: train.var_*
-- combine: join
with row_values as (
    select
        ID_code,
        false as is_test,
        true as is_real,
        columns(lambda c: c = getvariable('column')) as value
    from train
    union all
    select
        ID_code,
        true as is_test,
        is_real,
        columns(lambda c: c = getvariable('column')) as value
    from test
    inner join test_rows using (ID_code)
),

counts as (
    select
        value,
        sum(is_real::integer)::integer as frequency
    from row_values
    group by value
)

select
    ID_code,
    is_test,
    value::float as value,
    frequency,
    (value * frequency)::float as product
from row_values
inner join counts using (value)
