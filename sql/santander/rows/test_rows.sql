-- Which test rows are real. A fake row copies all its values from real rows, so none of them is unique.
-- key: ID_code
with numbered as (
    select
        ID_code,
        test_row_id() as row_id
    from test
)

select
    ID_code,
    row_id,
    row_id as test_row,  -- `row_totals` is sliced by this name, so by the size of this table and not of `row_cells`
    row_id in (select distinct row_id from unique_values) as is_real
from numbered
order by row_id desc  -- the order of the file, for positional joins
