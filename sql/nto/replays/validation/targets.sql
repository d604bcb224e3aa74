-- The users who lost a pair.
select distinct user_id from truth
