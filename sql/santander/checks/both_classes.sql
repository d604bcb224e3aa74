-- Every row of train has the same target. A classifier needs rows with 0 and rows with 1.
select min(target) as only_target
from train
having count(distinct target) = 1
