-- Each variable's number, and the range that holds all but its most extreme values.
-- key: name
-- fitted
with ranges as (
    select quantile_disc(columns('^var_'), [0.001, 0.999])
    from train
    inner join train_rows using (ID_code)
    where is_sampled
)

select
    name,
    row_number() over (order by name) as variable,
    bounds[1] as low,
    bounds[2] as high
from ranges unpivot (bounds for name in (columns(*)))
