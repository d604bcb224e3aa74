-- The most popular editions of each genre.
-- partition by: genre_id
select
    genre_id,
    edition_id,
    popularity
from edition_genres
inner join edition_activity using (edition_id)
qualify row_number() over (partition by genre_id order by popularity desc, edition_id asc) <= 10
