-- Each edition's genres.
-- partition by: edition_id
select distinct
    edition_id,
    genre_id
from listings
inner join book_genres using (book_id)
