-- What ALS alone would choose: a baseline.
select user_id, edition_id, rank from taste_candidates
anti join seen using (user_id, edition_id)
