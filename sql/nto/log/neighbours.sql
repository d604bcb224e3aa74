-- For each edition of a target, the editions that users most often log within a few steps of it.
-- partition by: anchor_id
with places as (
    select
        witnesses.*,
        step,
        position + steps.step as place,
        abs(step) ^ -0.7 as closeness
    from witnesses
    cross join range(-getvariable('reach'), getvariable('reach') + 1) as steps (step)
    where step != 0
),

meetings as (
    select
        anchor_id,
        events.edition_id,
        edition_witnesses,
        step,
        side,
        to_fixed(
            closeness * if(places.is_read = events.is_read, if(events.is_read, 1, 0.7), 0.4)
            / (1 + 0.1 * ln(1 + abs(events.seconds - places.seconds) / 120))
        ) as weight
    from places
    inner join events on places.user_id = events.user_id and places.place = events.position
),

totals as (
    select
        anchor_id,
        edition_id,
        edition_witnesses,
        count(*) as meetings,
        from_fixed(sum(weight)) / (edition_witnesses + 1) as total,
        sum(if(step > 0, weight, 0)) / sum(weight) as share_later,
        sum(if(side = 0, weight, 0)) / sum(weight) as share_inside
    from meetings
    group by anchor_id, edition_id, edition_witnesses
)

select
    anchor_id,
    edition_id,
    edition_witnesses as anchor_witnesses,
    meetings,
    share_later,
    share_inside,
    -- A single meeting is mostly chance, unless the two entered the catalogue together.
    total * (1 - 0.85 / meetings + (id_distance(anchor_id, edition_id) < 100)::integer) as strength,
    row_number() over (partition by anchor_id order by strength desc, edition_id asc) as closest
from totals
where strength > getvariable('faintest_link')
qualify closest <= getvariable('neighbours')
