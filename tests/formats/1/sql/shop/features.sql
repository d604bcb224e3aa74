-- key: id
select id, id % 2 as region, plan, spend - typical as excess, label
from visits, typical
where day >= getvariable('since')
