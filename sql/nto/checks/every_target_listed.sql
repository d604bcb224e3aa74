-- Every target needs a list.
select user_id from targets
except
select user_id from submission
