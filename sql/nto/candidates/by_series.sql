-- The unseen volumes near those that a target logged, and other editions of the same books.
-- partition by: user_id
with volumes as (
    select
        edition_id,
        series_id,
        volume,
        row_number() over (
            partition by series_id, volume order by popularity desc nulls last, edition_id asc
        ) as preference
    from catalogue
    semi join shelves using (series_id)
    left join edition_activity using (edition_id)
    qualify preference <= 4
),

wanted as (
    select
        user_id,
        series_id,
        weight,
        step,
        volume + steps.step as volume
    from shelves
    cross join range(-2, 3) as steps (step)
),

totals as (
    select
        user_id,
        edition_id,
        exact_sum(weight * if(step = 0, 0.1, 1 / abs(step)) / preference) as score,
        exact_sum(if(step > 0, weight, 0)) as earlier_volumes,
        exact_sum(if(step < 0, weight, 0)) as later_volumes,
        bool_or(step = 0) as holds_volume,
        min(preference) as preference
    from wanted
    inner join volumes using (series_id, volume)
    group by user_id, edition_id
)

select * from totals
anti join seen using (user_id, edition_id)
qualify row_number() over (partition by user_id order by score desc, edition_id asc) <= getvariable('from_series')
