-- The training rows numbered by ID_code. The wide table then comes out in key order, and no learner has to sort it.
select
    ID_code,
    target,
    row_number() over (order by ID_code)::integer as row_id
from train_rows
order by train_rows.row_id  -- the order of the file, for positional joins
