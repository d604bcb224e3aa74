-- How each candidate that the catalogue knows fits the user's authors, genres and languages.
-- partition by: user_id
with genre_fit as (
    select
        user_id,
        edition_id,
        exact_avg(coalesce(affinity, 0)) as genre_fit
    from shortlist
    inner join edition_genres using (edition_id)
    left join genre_affinity using (user_id, genre_id)
    group by user_id, edition_id
),

languages as (
    select
        user_id,
        language_id,
        count(*) / sum(count(*)) over (partition by user_id) as language_share
    from shelves
    group by user_id, language_id
)

select
    user_id,
    edition_id,
    publication_year,
    volume,
    book_editions,
    author_affinity.* exclude (user_id, author_id),
    genre_fit,
    language_share
from shortlist
inner join catalogue using (edition_id)
left join author_affinity using (user_id, author_id)
left join languages using (user_id, language_id)
left join genre_fit using (user_id, edition_id)
