-- What the second ALS learns from. Each event counts twice: for its edition, and for that edition in its month. So it
-- finds who takes up the same editions at the same time, as the audiences of a release do.
with dated as (
    select
        user_id,
        edition_id,
        if(side = 0, 'window', (side * ceil(days_away / 30))::integer::varchar) as period
    from taste_pairs
)

select user_id, moment(edition_id, 'ever') as moment_id, 0.5 as weight from dated
union all
select user_id, moment(edition_id, period) as moment_id, 1 as weight from dated
qualify count(*) over (partition by edition_id, period) >= 4
