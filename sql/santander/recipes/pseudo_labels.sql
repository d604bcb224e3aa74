-- Labels for the real test rows that a first round was surest of, taking the same share of each class.
-- audit exception: pseudo-labels come from a model of all training labels, so no inner fold is wholly unseen
with ranked as (
    select
        ID_code,
        row_id,
        (row_number() over (order by score desc, ID_code asc) - 0.5) / count(*) over () as place
    from first_round.predictions
    inner join test_rows using (ID_code)
    where is_real
),

classes as (
    select avg(target) as positive_rate from train_rows
)

select
    row_id,
    inner_fold(ID_code) as fold,
    (place < positive_rate)::tinyint as target
from ranked
cross join classes
where
    place < getvariable('pseudo_label_share') * positive_rate
    or 1 - place < getvariable('pseudo_label_share') * (1 - positive_rate)
