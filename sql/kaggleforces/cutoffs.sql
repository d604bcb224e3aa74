-- The instant at which the test is scored, and the one before which a competition must end to be trained on.
select
    max(started_at) + interval 1 microsecond as test_start,
    case when getvariable('ended_only') then test_start else 'infinity'::timestamp end as labels_before
from competitions
