-- The neighbours of the best candidates, which may have been lost together with them.
-- partition by: user_id
select
    by_neighbours.user_id,
    neighbours.edition_id,
    exact_sum(score * strength) as score
from by_neighbours
inner join neighbours on by_neighbours.edition_id = neighbours.anchor_id
semi join shortlist on by_neighbours.user_id = shortlist.user_id and neighbours.edition_id = shortlist.edition_id
where rank <= 15
group by by_neighbours.user_id, neighbours.edition_id
