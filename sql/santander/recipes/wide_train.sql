-- The training rows with their values, counts and products.
-- key: ID_code
select *
from frequencies
where target is not null
