-- The labels of this fold's rows. Each class is dealt out to the folds in turn, in an order set by the ids' hashes.
-- key: ID_code
select
    ID_code,
    target as label
from train
qualify
    row_number() over (order by target, hash(ID_code, 'validation'), ID_code) % getvariable('folds')
    = getvariable('fold')
