-- Every pair that a source proposes, once for each source.
-- partition by: user_id
select user_id, edition_id, 'neighbours' as source from by_neighbours
union all
select user_id, edition_id, 'als' as source from taste_candidates
anti join seen using (user_id, edition_id)
union all
select user_id, edition_id, 'popularity' as source from by_popularity
union all
select user_id, edition_id, 'series' as source from by_series
union all
select user_id, edition_id, 'author' as source from by_author
union all
select user_id, edition_id, 'genre' as source from by_genre
