-- How far each test row lies from the mean training row. Positive rows tend to lie further out.
with means as (
    select exact_avg(columns('^var_')) from train
),

centroid as (
    select list_value(*columns(*)) as centre from means
)

select
    ID_code,
    list_distance(list_value(*columns('^var_')), centre) as score
from test
cross join centroid
