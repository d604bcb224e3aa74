-- Each target's twenty likeliest candidates, or as many as there are.
-- partition by: user_id
select
    user_id,
    edition_id,
    row_number() over (partition by user_id order by score desc, edition_id asc) as rank
from ranker_scores
qualify rank <= 20
