-- The users who can lose pairs in a replay: at most so many of those active in the window, the real targets first.
select user_id from window_pairs
group by user_id
order by user_id in (select user_id from targets) desc, hash(user_id) asc, user_id asc
limit getvariable('replay_users')
