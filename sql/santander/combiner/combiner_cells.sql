-- Each cell's evidence on a test row: the mean over the folds. Cell -1 holds no evidence, and so scores the intercept.
-- The combiner is linear, so scoring each cell once and adding up gives the same answer as scoring each row's sums.
-- key: cell
select
    cell,
    from_fixed(sum(columns('^by_'))) / count(*)
from cell_evidence
group by cell
union all
select
    -1 as cell,
    0 * min(columns('^by_'))
from cell_evidence
