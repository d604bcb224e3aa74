-- No choices at all, so that popularity fills every list: a baseline.
select user_id, edition_id, 0 as rank from seen
where false
