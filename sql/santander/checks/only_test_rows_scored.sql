-- The submission may hold only ID_codes of test.
select ID_code
from submission
anti join test using (ID_code)
