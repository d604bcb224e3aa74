-- The candidates that get features. A training fold keeps only a sample of those that it did not lose, so no feature
-- may depend on which other rows are here.
-- partition by: user_id
select distinct
    user_id,
    edition_id
from candidates
left join spared using (user_id, edition_id)
where spared.user_id is not null or uniform(hash(edition_id, user_id, 'shortlist')) < getvariable('shortlist_share')
