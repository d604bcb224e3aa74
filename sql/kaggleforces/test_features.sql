-- The rows for the model to score.
-- key: CompetitionId, UserId
select * from features
where is_test
