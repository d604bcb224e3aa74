-- The baseline, which needs no model. A newcomer is taken for a backmarker.
-- key: driverId, cutoff
select
    driverId,
    cutoff,
    if(getvariable('target') = 'top3', coalesce(exp(-grid_season), 0), coalesce(dnf_season, 1)) as score
from scoring_rows
