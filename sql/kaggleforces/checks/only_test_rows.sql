-- Every Id of the submission must be a row of test.
select Id from submission
except
select entry_id(CompetitionId, UserId) as Id from test
