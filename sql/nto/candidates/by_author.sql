-- The unseen editions of a target's authors.
-- partition by: user_id
with favourites as (
    select * from author_affinity
    qualify row_number() over (partition by user_id order by author_weight desc, author_id asc) <= 15
)

select
    user_id,
    edition_id,
    author_weight * author_weight / (author_place + 2) as score
from favourites
inner join standings using (author_id)
anti join seen using (user_id, edition_id)
where author_place <= 20
qualify row_number() over (partition by user_id order by score desc, edition_id asc) <= getvariable('from_authors')
