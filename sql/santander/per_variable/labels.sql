-- The rows that the models of single variables learn from.
select
    row_id,
    fold,
    target
from train_rows
