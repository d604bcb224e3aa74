-- The benchmark's cutoffs, 30 days apart. The last 40 of training can be judged too, as a backtest.
-- key: cutoff
select
    timestamp '2005-01-01' - steps.step * horizon() as cutoff,
    if(step <= 40, 'backtest', 'training') as period
from range(1, 700) as steps (step)
union all
select
    periods.first_cutoff + steps.step * horizon() as cutoff,
    period
from (values ('validation', timestamp '2005-01-01'), ('test', timestamp '2010-01-01')) as periods (period, first_cutoff)
cross join range(40) as steps (step)
