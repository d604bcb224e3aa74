-- One row for each Grand Prix. The calendar is not known ahead, as in the benchmark.
-- known at: date + coalesce(time, time '00:00') - interval 1 day
-- date order: day first
create table races (
    raceId bigint primary key,
    date date not null,
    time time
);

-- One row for each car entered in a race. In the 1950s a driver could have several.
-- known at: (select date + coalesce(time, time '00:00') from races where races.raceId = results.raceId)
create table results (
    resultId bigint primary key,
    raceId bigint not null,
    driverId bigint not null,
    constructorId bigint not null,
    grid bigint not null,  -- 0 for a car that did not qualify, or started from the pit lane
    position bigint,  -- null for a car that was not classified
    positionOrder bigint not null,
    statusId bigint not null  -- 1 is a finish on the winner's lap
);

-- One row for each driver in a qualifying session, which is a day before its race.
-- known at: (select date + coalesce(time, time '00:00') from races where races.raceId = qualifying.raceId)
--   - interval 1 day
create table qualifying (
    qualifyId bigint primary key,
    raceId bigint not null,
    driverId bigint not null,
    position bigint not null
);
