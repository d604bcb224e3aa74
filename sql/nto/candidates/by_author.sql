-- The unseen editions of a target's authors: the popular ones first, and then the newest, logged by anyone or not.
-- partition by: user_id
with favourites as (
    select * from author_affinity
    qualify row_number() over (partition by user_id order by author_weight desc, author_id asc) <= 15
),

works as (
    select
        author_id,
        edition_id,
        row_number() over (
            partition by author_id order by popularity desc nulls last, publication_year desc nulls last, edition_id asc
        ) as place
    from catalogue
    semi join favourites using (author_id)
    left join edition_activity using (edition_id)
    qualify place <= 20
)

select
    user_id,
    edition_id,
    author_weight * author_weight / (place + 2) as score
from favourites
inner join works using (author_id)
anti join seen using (user_id, edition_id)
qualify row_number() over (partition by user_id order by score desc, edition_id asc) <= getvariable('from_authors')
