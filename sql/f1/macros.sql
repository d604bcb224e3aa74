create macro horizon() as interval 30 day;

create macro race_time(day, clock) as day + coalesce(clock, time '00:00');

-- A mean in which a value counts half as much for every `half_life` of its age.
create macro decayed(x, age, half_life) as
exact_sum(x::double * 0.5 ^ (age / half_life)) / nullif(exact_sum(if(x is null, 0, 0.5 ^ (age / half_life))), 0);
