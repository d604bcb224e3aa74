-- The catalogue without its long descriptions, which would weigh on every sort and join.
select
    edition_id,
    book_id,
    author_id,
    publication_year,
    language_id,
    title
from editions
