-- A fifth of the window's pairs, lost on purpose.
-- key: user_id, edition_id
select user_id, edition_id from window_pairs
semi join replay_users using (user_id)
where is_lost(user_id, edition_id, 'incident', getvariable('fold'))
