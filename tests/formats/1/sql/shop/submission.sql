-- key: id
select id, trees_scores.score as trees, line_scores.score as line, boosted_scores.score as boosted
from trees_scores
join line_scores using (id)
join boosted_scores using (id)
