-- How much each target logged of each author, and on which side of the window.
-- partition by: user_id
select
    user_id,
    author_id,
    exact_sum(weight) as author_weight,
    count(*) filter (where side < 0) as author_before,
    count(*) filter (where side = 0) as author_inside,
    count(*) filter (where side > 0) as author_after
from shelves
where author_id is not null
group by user_id, author_id
