-- How many labelled rows of each fold lie in each cell, and how many of them are positive.
-- fitted
select
    cell,
    fold,
    count(*) as size,
    sum(target)::bigint as positives
from row_cells
inner join labels using (row_id)
group by cell, fold
