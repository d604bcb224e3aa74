-- The unseen editions that were most popular around the window: more of them where a few hits dominate.
-- partition by: user_id
with hits as (
    select
        edition_id,
        popularity,
        row_number() over (order by popularity desc, edition_id asc) as rank
    from (
        select * from edition_activity
        order by popularity desc, edition_id asc
        limit getvariable('from_popularity')
    ) as leaders
    qualify rank <= 10 or popularity >= 0.0015 * (select exact_sum(popularity) from edition_activity)
)

select
    user_id,
    edition_id
from target_users
cross join hits
anti join seen using (user_id, edition_id)
