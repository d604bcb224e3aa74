-- The training rows with their values, counts and products.
-- key: ID_code
select
    frequencies.* exclude (is_test),
    target
from frequencies
inner join train_rows using (ID_code)
where not is_test
