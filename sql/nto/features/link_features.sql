-- How each candidate is linked to the user's anchors.
-- partition by: user_id
with links as (
    select
        anchors.* exclude (edition_id),
        neighbours.*,
        weight * strength as pull,
        -- The strongest link, with ties broken by position in the log.
        to_fixed(pull) * 100000 + position % 100000 as precedence
    from anchors
    inner join neighbours on anchors.edition_id = neighbours.anchor_id
    semi join shortlist on anchors.user_id = shortlist.user_id and neighbours.edition_id = shortlist.edition_id
)

select
    user_id,
    edition_id,
    count(*) as link_count,
    exact_sum(pull) as link_pull,
    max(pull) as link_strongest,
    max(meetings) as link_meetings,
    min(closest) as link_closest,
    min(id_distance(anchor_id, edition_id)) as link_id_distance,
    exact_sum(strength) as link_any_time,
    exact_sum(if(steps_away <= 1, strength, 0)) as link_at_window,
    exact_sum(if(side <= 0, pull * share_later, 0)) as link_follows,
    exact_sum(if(side >= 0, pull * (1 - share_later), 0)) as link_precedes,
    exact_sum(pull * share_inside) as link_met_inside,
    exact_sum(if(is_read, pull, 0)) / link_pull as link_read_share,
    exact_sum(if(is_read, pull * strength, 0)) as link_read_squared,
    exact_sum(pull * (anchor_witnesses + 1)) as link_volume,
    exact_sum(if(meetings = 1, pull, 0)) as link_by_chance,
    exact_sum(if(side = 0 and least(gap_before, gap_after) < 600, pull, 0)) as link_in_burst,
    arg_max_null(anchor_witnesses, precedence) as anchor_witnesses,
    arg_max_null(rating, precedence) as anchor_rating,
    arg_max_null(day, precedence) as anchor_day,
    arg_max_null(gap_before, precedence) as anchor_gap_before,
    arg_max_null(gap_after, precedence) as anchor_gap_after
from links
group by user_id, edition_id
