-- Every user needs exactly 20 rows, with 20 different editions and the ranks 1 to 20.
select
    user_id,
    count(*) as row_count,
    count(distinct edition_id) as editions,
    count(distinct rank) filter (where rank between 1 and 20) as valid_ranks
from submission
group by user_id
having row_count != 20 or editions != 20 or valid_ranks != 20
