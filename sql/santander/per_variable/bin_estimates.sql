-- Smooth estimates of each variable's effect, for the rows of one fold, from the labels of the other folds.
-- key: variable, bin, fold
with bins as (
    select
        variable,
        bin,
        fold,
        sum(sum(size)) over same_bin - sum(size) as other_size,
        sum(sum(positives)) over same_bin - sum(positives) as other_positives
    from cells
    group by variable, bin, fold
    window same_bin as (partition by variable, bin)
),

moments as (
    select
        variable,
        fold,
        sum(other_size) as total,
        (sum(other_positives) + 0.5) / (total + 1) as base_rate,
        sum(bin * other_size) / greatest(total, 1) as mean,
        sqrt(greatest(sum(bin * bin * other_size) / greatest(total, 1) - mean * mean, 1)) as deviation,
        -- How far the mean of the positive rows lies from that of the negative ones, in standard deviations.
        (sum(bin * other_positives) - mean * sum(other_positives))
        / (deviation * (total + 1) * base_rate * (1 - base_rate)) as shift
    from bins
    group by variable, fold
),

neighbourhoods as (
    select
        bins.variable,
        bins.bin,
        bins.fold,
        sum((5 - abs(near.bin - bins.bin)) * near.other_size) / 5 as near_size,
        sum((5 - abs(near.bin - bins.bin)) * near.other_positives) / 5 as near_positives
    from bins
    inner join bins as near
        on bins.variable = near.variable and bins.fold = near.fold and abs(near.bin - bins.bin) < 5
    group by bins.variable, bins.bin, bins.fold
)

select
    variable,
    bin,
    fold,
    base_rate,
    shift,
    (bin - mean) / deviation as z,
    -- The positive rate nearby, pulled toward the base rate by 100 imagined rows.
    log_odds((near_positives + 100 * base_rate) / (near_size + 100)) - log_odds(base_rate) as smooth_effect
from neighbourhoods
inner join moments using (variable, fold)
