-- The editions of the targets' authors and series, each placed among its author's works and among the editions of its
-- volume: the popular ones first, and then the newest, whether or not anyone logged them.
-- partition by: author_id
with entries as (
    select
        edition_id,
        book_id,
        author_id,
        series_id,
        volume,
        publication_year,
        coalesce(popularity, 0) as popularity
    from catalogue
    left join edition_activity using (edition_id)
    where author_id in (select author_id from shelves) or series_id in (select series_id from shelves)
)

select
    edition_id,
    book_id,
    author_id,
    series_id,
    volume,
    row_number() over (
        partition by author_id order by popularity desc, publication_year desc, edition_id asc
    ) as author_place,
    row_number() over (
        partition by author_id, series_id, volume order by popularity desc, publication_year desc, edition_id asc
    ) as volume_place
from entries
qualify (author_id is not null and author_place <= 20) or volume_place <= 6
