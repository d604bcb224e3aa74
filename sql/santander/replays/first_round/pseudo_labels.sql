-- The first round has no pseudo-labels.
select
    row_id,
    fold,
    target
from train_rows
where false
