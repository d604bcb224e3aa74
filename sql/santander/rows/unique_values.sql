-- The test rows that hold a value which no other test row has: one row for each such value.
-- for each column: test.var_*
with test_values as (
    select
        test_row_id() as row_id,
        columns(lambda c: c = getvariable('column')) as value
    from test
)

select min(row_id) as row_id
from test_values
group by value
having count(*) = 1
