-- The log without the lost pairs.
-- partition by: user_id
select * from interactions
anti join truth using (user_id, edition_id)
