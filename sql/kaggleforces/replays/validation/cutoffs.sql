-- History is frozen at the cut, and a label needs its competition to have ended by then.
select
    cut_at as test_start,
    cut_at as labels_before
from cut
