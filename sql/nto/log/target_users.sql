-- The targets, each once.
select distinct user_id from targets
