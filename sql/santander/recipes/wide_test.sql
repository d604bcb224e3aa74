-- The test rows with their values, counts and products.
-- key: ID_code
select * exclude (is_test)
from frequencies
where is_test
