-- Each edition with its book's author, series and volume.
-- partition by: book_id
select
    edition_id,
    book_id,
    books.author_id,
    series_id,
    volume,
    book_editions,
    nullif(publication_year, 0) as publication_year,
    language_id
from listings
inner join books using (book_id)
