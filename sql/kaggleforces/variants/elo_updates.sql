-- Each user's Elo rating after each instant at which they have results. A result is one game against the field's
-- mean rating, scored by the share of teams beaten.
-- key: UserId, instant
with recursive results as materialized (
    select UserId, CompetitionId, instant, pct, dense_rank() over (order by instant) as turn
    from timeline
    where pct is not null
),

-- Every rating so far, after each turn. Only those that have just changed have an instant.
ratings (turn, UserId, elo, instant) as (
    select 0::bigint as turn, null::bigint as UserId, null::double as elo, null::timestamp as instant
    union all
    (
        with next_turn as (
            select max(turn) + 1 as turn from ratings
        ),

        games as (
            select
                results.*,
                coalesce(ratings.elo, 1500) as elo_before,
                from_fixed(sum(to_fixed(elo_before)) over field) / count(*) over field as field_elo
            from results
            left join ratings using (UserId)
            where results.turn = (select turn from next_turn)
            window field as (partition by CompetitionId)
        ),

        changes as (
            select
                UserId,
                instant,
                elo_before + 200 * exact_sum(1 - pct - 1 / (1 + pow(10, (field_elo - elo_before) / 400))) as elo
            from games
            group by UserId, instant, elo_before
        )

        select
            (select turn from next_turn) as turn,
            UserId,
            coalesce(changes.elo, ratings.elo) as elo,
            changes.instant
        from ratings
        full join changes using (UserId)
        where exists (select 1 from games)
    )
)

select UserId, instant, elo
from ratings
where instant is not null
