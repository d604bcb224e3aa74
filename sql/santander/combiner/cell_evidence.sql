-- What lying in a cell says about a row of one fold, by each estimate. No column has seen that fold's labels.
-- The combiner gives each column one weight for all variables, so it learns what their effects have in common.
-- The numbers are in fixed point, to add up exactly.
-- key: cell, fold
with estimates as (
    select
        *,
        log_odds(score) - log_odds(base_rate) as tree_effect
    from cells
    inner join bin_estimates using (variable, bin, fold)
    inner join per_variable_scores using (variable, cell, fold)
)

select
    cell,
    fold,
    to_fixed(tree_effect) as by_trees,
    to_fixed(tanh(3 * tree_effect)) as by_capped_trees,
    to_fixed(smooth_effect) as by_smoothing,
    -- A value that repeats more than its neighbours do may strengthen either verdict.
    to_fixed(tree_effect * greatest(surplus, 0)) as by_repeats_and_trees,
    to_fixed(tanh(5 * smooth_effect) * greatest(surplus, 0)) as by_repeats_and_smoothing,
    to_fixed(tanh(5 * smooth_effect) / (1 + exp(3 - 2 * surplus))) as by_clear_repeats,
    -- A cubic that takes only one number from each variable's labels, and so holds up on a few thousand rows.
    to_fixed(shift * z) as by_slope,
    to_fixed(abs(shift) * (z * z - 1)) as by_curve,
    to_fixed(shift * (z * z * z - 3 * z)) as by_twist,
    to_fixed(z * z - 1) as by_distance
from estimates
