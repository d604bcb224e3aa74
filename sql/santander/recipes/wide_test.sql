-- The test rows with their values, counts and products.
-- key: ID_code
select * exclude (target)
from frequencies
where target is null
