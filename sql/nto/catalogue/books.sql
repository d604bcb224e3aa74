-- Each book's series and volume, read from its title: "Dune 2", "Дюна. Книга 2" or "Rocky II (1979)".
-- A title without a number is volume 1. What follows a colon or a full stop is a subtitle.
-- partition by: book_id
with titles as (
    select
        book_id,
        nullif(max(author_id), 0) as author_id,
        count(*) as book_editions,
        lower(trim(split_part(min(title), ' (', 1))) as title
    from listings
    where book_id is not null
    group by book_id
),

parts as (
    select
        *,
        regexp_extract(
            title, '[ .,:#№-]+(?:(?:книга|том|часть|выпуск|book|part|vol|volume)[ .]+)?(\d\d?|ii|iii|iv)(?:[ .,:].*)?$'
        ) as ending,
        regexp_extract(ending, '\d+|\bi[iv]+') as numeral,
        split_part(split_part(left(title, length(title) - length(ending)), ':', 1), '. ', 1) as stem
    from titles
)

select
    book_id,
    author_id,
    book_editions,
    if(stem != '', hash(author_id, stem), hash(book_id)) as series_id,
    coalesce(try_cast(numeral as integer), list_position(['', 'ii', 'iii', 'iv'], numeral), 1) as volume
from parts
