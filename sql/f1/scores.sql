-- The mean of the two models.
-- key: driverId, cutoff
select
    driverId,
    cutoff,
    (trees_scores.score + line_scores.score) / 2 as score
from trees_scores
inner join line_scores using (driverId, cutoff)
