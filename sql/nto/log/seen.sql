-- Every edition that a target is known to have logged, which therefore was not lost.
-- partition by: user_id
select distinct
    user_id,
    edition_id
from interactions
semi join target_users using (user_id)
