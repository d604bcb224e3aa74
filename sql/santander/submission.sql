-- A score for every test row, fake or real.
-- key: ID_code
select
    ID_code,
    score as target
from predictions
