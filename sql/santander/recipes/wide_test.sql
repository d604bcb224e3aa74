-- The test rows with their values, counts and products.
-- key: ID_code
select
    ID_code,
    columns('^var_')
from frequencies
inner join test_rows using (row_id)
