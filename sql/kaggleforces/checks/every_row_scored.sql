-- Every row of test needs a finite pred_score, under the Id <CompetitionId>_<UserId>.
select entry_id(CompetitionId, UserId) as Id from test
except
select Id from submission
where isfinite(pred_score)
