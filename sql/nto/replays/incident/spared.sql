-- The lost pairs are too few to sample. This keeps those that a source proposed, and adds none.
select user_id, edition_id from truth
