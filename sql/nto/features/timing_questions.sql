-- The two scores that the second ALS gives a candidate: for the edition at any time, and around the window.
-- partition by: user_id
select
    user_id,
    moment(edition_id, unnest(['ever', 'window'])) as moment_id
from shortlist
