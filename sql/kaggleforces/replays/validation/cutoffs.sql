-- History stops at the start of the first held-out competition, and a label needs its competition to have ended.
with latest as (
    select started_at from competitions
    order by started_at desc
    limit getvariable('validation_competitions')
)

select
    min(started_at) as test_start,
    min(started_at) as labels_before
from latest
