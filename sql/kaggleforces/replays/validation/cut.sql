-- The start of the first held-out competition.
with latest as (
    select started_at from competitions
    order by started_at desc
    limit getvariable('validation_competitions')
)

select min(started_at) as cut_at from latest
