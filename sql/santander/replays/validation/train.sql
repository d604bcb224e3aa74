-- The training rows of the other folds.
-- key: ID_code
select *
from train
where ID_code not in (select ID_code from truth)
