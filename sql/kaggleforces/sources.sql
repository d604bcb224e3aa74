-- One row for each user and past competition. Members of a team share their ranks.
-- known at: EnabledDate
-- outcomes: TotalTeams, PublicLeaderboardRank, PrivateLeaderboardRank, n_submissions, Medal
-- outcomes known at: case when getvariable('ended_only') then DeadlineDate else EnabledDate end
-- audit exception: a competition is history once it has started, as in the real test, unless ended_only is set
create table train (
    UserId bigint not null,
    CompetitionId bigint not null,
    EnabledDate timestamp not null,
    DeadlineDate timestamp not null,
    TotalTeams bigint not null check (TotalTeams > 0),
    PublicLeaderboardRank double,
    PrivateLeaderboardRank double not null check (PrivateLeaderboardRank > 0),
    n_submissions bigint check (n_submissions >= 0),
    Medal double,  -- 1 gold, 2 silver, 3 bronze
    primary key (CompetitionId, UserId)
);

-- The users to score, in competitions that start after all of the history.
-- known at: (select max(EnabledDate) + interval 1 microsecond from train)
create table test (
    CompetitionId bigint not null,
    UserId bigint not null,
    TeamId bigint not null,
    primary key (CompetitionId, UserId)
);
