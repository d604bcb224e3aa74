-- The pairs that sampling never drops from the shortlist: none here, and the lost ones in a training fold.
select user_id, edition_id from interactions
where false
