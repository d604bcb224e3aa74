-- The unseen volumes near those that a target logged, and other editions of the same books.
-- partition by: user_id
with wanted as (
    select
        user_id,
        book_id as held_book_id,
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
        exact_sum(weight * if(book_id = held_book_id, 0.1, 1 / greatest(abs(step), 1)) / volume_place) as score,
        exact_sum(if(step > 0, weight, 0)) as earlier_volumes,
        exact_sum(if(step < 0, weight, 0)) as later_volumes,
        bool_or(book_id = held_book_id) as holds_book,
        min(volume_place) as volume_place
    from wanted
    inner join standings using (series_id, volume)
    where volume_place <= 6
    group by user_id, edition_id
)

select * from totals
anti join seen using (user_id, edition_id)
qualify row_number() over (partition by user_id order by score desc, edition_id asc) <= getvariable('from_series')
