-- This fold's rows without their labels, and the test rows, so values are counted over the same rows as in a build.
-- key: ID_code
select * exclude (target)
from train
where ID_code in (select ID_code from truth)
union all by name
select * replace ('unlabelled ' || ID_code as ID_code)  -- the two files may use the same ids
from test
