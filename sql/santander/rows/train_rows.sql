-- Each training row's inner fold, and whether it is in the sample that places the bins and fits the combiner.
-- Both follow from the id alone, so no label can move a row.
-- key: ID_code
with numbered as (
    select
        ID_code,
        train_row_id() as row_id,
        target
    from train
)

select
    ID_code,
    row_id,
    target,
    inner_fold(ID_code) as fold,
    row_number() over (order by hash(ID_code, 'sample'), ID_code) <= getvariable('sample_rows') as is_sampled
from numbered
