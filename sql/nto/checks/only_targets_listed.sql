-- Only targets may have a list.
select user_id from submission
except
select user_id from targets
