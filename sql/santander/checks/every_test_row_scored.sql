-- Every ID_code of test needs a target that is a finite number.
select ID_code
from test
left join submission using (ID_code)
where not coalesce(isfinite(submission.target), false)
