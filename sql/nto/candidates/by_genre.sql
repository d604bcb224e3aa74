-- The unseen editions that were most popular in a target's favourite genres.
-- partition by: user_id
with favourites as (
    select * from genre_affinity
    qualify row_number() over (partition by user_id order by affinity desc, genre_id asc) <= 3
),

totals as (
    select
        user_id,
        edition_id,
        exact_sum(affinity * popularity) as score
    from favourites
    inner join genre_hits using (genre_id)
    group by user_id, edition_id
)

select * from totals
anti join seen using (user_id, edition_id)
qualify row_number() over (partition by user_id order by score desc, edition_id asc) <= getvariable('from_genres')
