create macro entry_id(competition_id, user_id) as competition_id::varchar || '_' || user_id::varchar;

create macro in_top3(pct) as (pct <= 0.03)::tinyint;

-- The log odds of beating another team. Unlike a percentile, it tells first place from tenth.
create macro log_odds(place, teams) as ln((greatest(teams - place, 0) + 0.5) / (greatest(place, 1) - 0.5))::real;

create macro passes_filter(competitions, submissions) as coalesce(
    competitions >= getvariable('min_competitions') and submissions >= getvariable('min_submissions'), false
);

create macro days_between(earlier, later) as (epoch_us(later) - epoch_us(earlier)) / 86400e6;

-- Weighting the past down equals weighting the present up, which a running sum can do.
-- Weights stop growing 24 years into a career, so that the sums cannot overflow.
create macro recency(career_days, lifetime_days) as exp(least(career_days, 9000) / lifetime_days);

-- Like to_fixed, with room for the weights of a short lifetime.
create macro millionths(x) as (x * 1e6)::hugeint;
