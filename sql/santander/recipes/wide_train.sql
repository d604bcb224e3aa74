-- The training rows with their values, counts and products.
-- key: ID_code
select
    ID_code,
    target,
    columns('^var_')
from frequencies
inner join train_ranks using (row_id)
