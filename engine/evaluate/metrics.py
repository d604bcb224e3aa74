"""Metrics, in SQL so that they work at any size.

Each metric is a query that gives every unit (a row, or a ranked list) a `value`. The mean of the values is the metric
and their spread is its standard error. For AUC, average precision and RMSE the value is the metric plus the unit's
influence on it. Two models' values pair up unit by unit, which is what tells a gain from noise.
"""

import re
from dataclasses import dataclass

from engine.errors import suggest

# These read judged(fold, unit, label, prediction).
_LEVELS = """
    levels as (
        select fold, prediction, sum(label) as positives, count(*) as size from judged group by all
    ),
    running as (
        select
            fold, prediction, positives, size,
            sum(positives) over down as positives_so_far,
            sum(size) over down as size_so_far,
            sum(positives) over whole as all_positives,
            sum(size) over whole as all_rows
        from levels
        window
            down as (partition by fold order by prediction desc rows unbounded preceding),
            whole as (partition by fold)
    )"""
_AUC = f"""
    with {_LEVELS},
    placed as (
        select
            *,
            1 - (size_so_far - positives_so_far - (size - positives) / 2) / (all_rows - all_positives) as as_positive,
            (positives_so_far - positives / 2) / all_positives as as_negative,
            sum(positives * as_positive) over (partition by fold) / all_positives as auc
        from running
        where all_positives > 0 and all_positives < all_rows
    )
    select fold, unit, auc + all_rows * if(
        label = 1, (as_positive - auc) / all_positives, (as_negative - auc) / (all_rows - all_positives)
    ) as value
    from judged join placed using (fold, prediction)"""
_AVERAGE_PRECISION = f"""
    with {_LEVELS},
    placed as (
        select
            *,
            positives_so_far / size_so_far as reached,
            sum(positives * reached) over (partition by fold) / all_positives as average,
            sum(positives / size_so_far) over up as pull,
            sum(positives * reached / size_so_far) over up as drag
        from running
        where all_positives > 0
        window up as (partition by fold order by prediction rows unbounded preceding)
    )
    select fold, unit, average + all_rows / all_positives * (label * (reached - average + pull) - drag) as value
    from judged join placed using (fold, prediction)"""
_RMSE = """
    select fold, unit, if(rmse = 0, 0, rmse + (squared - rmse ** 2) / (2 * rmse)) as value
    from (
        select *, (label - prediction) ** 2 as squared, sqrt(avg(squared) over (partition by fold)) as rmse from judged
    )"""
_POINTWISE = {
    "auc": _AUC,
    "average_precision": _AVERAGE_PRECISION,
    "log_loss": "select fold, unit, -ln(greatest(likelihood, 1e-15)) as value from judged",
    "accuracy": "select fold, unit, is_right::double as value from judged",
    "mae": "select fold, unit, abs(label - prediction) as value from judged",
    "rmse": _RMSE,
}

# These read lists(fold, unit), hits(fold, unit, position, gain) and ideal(fold, unit, position, gain).
_RANKING = {
    "ndcg": ("sum(gain / log2(position + 1))", "sum(gain / log2(position + 1)) filter (position <= {k})"),
    "map": ("sum(found / position)", "least(count(*), {k})"),
    "recall": ("count(*)", "count(*)"),
}
_RANKED = """
    select fold, unit, coalesce(reached / possible, 0) as value
    from lists
    left join (
        select fold, unit, {reached} as reached
        from (select *, row_number() over (partition by fold, unit order by position) as found from hits)
        where position <= {{k}} group by all
    ) using (fold, unit)
    left join (select fold, unit, {possible} as possible from ideal group by all) using (fold, unit)"""


@dataclass(frozen=True)
class Metric:
    name: str
    sql: str
    ranks_lists: bool

    @property
    def lower_is_better(self) -> bool:
        return self.name in ("log_loss", "mae", "rmse")


def find_metric(name: str) -> Metric:
    if name in _POINTWISE:
        return Metric(name, _POINTWISE[name], False)
    if found := re.fullmatch(rf"({'|'.join(_RANKING)})@([1-9]\d{{0,8}})", name):
        reached, possible = _RANKING[found[1]]
        return Metric(name, _RANKED.format(reached=reached, possible=possible).format(k=found[2]), True)
    known = [*_POINTWISE, *(f"{kind}@10" for kind in _RANKING)]
    raise ValueError(f'there is no metric "{name}". {suggest(name, known)}')
