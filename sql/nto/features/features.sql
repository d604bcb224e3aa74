-- Everything that the ranker knows about a candidate.
-- key: user_id, edition_id
-- partition by: user_id
with als_best as (
    select
        user_id,
        max(score) as best_score
    from taste_candidates
    group by user_id
),

timed as (
    select
        shortlist.user_id,
        edition_id,
        ever.score as timing_ever,
        around.score as timing_window
    from shortlist
    inner join timing_scores as ever on shortlist.user_id = ever.user_id and ever.moment_id = moment(edition_id, 'ever')
    inner join timing_scores as around
        on shortlist.user_id = around.user_id and around.moment_id = moment(edition_id, 'window')
)

select
    user_id,
    edition_id,
    by_neighbours.rank as link_rank,
    by_neighbours.share as link_share,
    link_pull / (user_inside + 2) as link_per_event,
    link_features.* exclude (user_id, edition_id),
    link_volume / (edition_events + 1) as link_reverse,
    second_hand.score as link_second_hand,
    taste_scores.score as als_score,
    taste_scores.score / nullif(best_score, 0) as als_share,
    timing_ever,
    timing_window,
    edition_features.* exclude (user_id, edition_id),
    events_inside / edition_events as topicality,
    user_features.* exclude (user_id),
    ln(edition_events) - user_mainstream as mainstream_gap,
    read_share - user_read_share as read_share_gap,
    publication_year - user_year as year_gap,
    catalogue_features.* exclude (user_id, edition_id),
    by_author.score as author_score,
    by_series.score as series_score,
    earlier_volumes as series_earlier,
    later_volumes as series_later,
    holds_book as series_same_book,
    volume_place as series_place
from shortlist
left join by_neighbours using (user_id, edition_id)
left join second_hand using (user_id, edition_id)
left join by_author using (user_id, edition_id)
left join by_series using (user_id, edition_id)
left join taste_scores using (user_id, edition_id)
left join timed using (user_id, edition_id)
left join link_features using (user_id, edition_id)
left join catalogue_features using (user_id, edition_id)
left join edition_features using (user_id, edition_id)
left join user_features using (user_id)
left join als_best using (user_id)
