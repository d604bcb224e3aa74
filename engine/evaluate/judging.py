"""Join predictions to the truth, and measure them."""

import math
from dataclasses import dataclass
from pathlib import Path

from engine.database import Database
from engine.errors import DataError, TaskError, suggest
from engine.evaluate.metrics import Metric, find_metric
from engine.keys import find_repeats
from engine.learners.specs import Columns
from engine.sql import identifier, identifiers, read_parquet
from engine.task.config import Validation
from engine.task.model import Task

_Z = 1.96  # of a 95 % interval
_BY_ORDER = ("auc", "average_precision")
_BINARY = (*_BY_ORDER, "log_loss")


@dataclass(frozen=True)
class Score:
    value: float
    standard_error: float
    folds: tuple[float, ...]
    count: int  # rows, or lists


@dataclass(frozen=True)
class Difference:
    """One result less another, over the units that both have, with a 95 % interval."""

    value: float
    low: float
    high: float
    count: int
    verdict: str  # better, worse, same or "within noise"


def declared_metrics(task: Task, predictions: Columns, truth: Columns, key: tuple[str, ...]) -> list[Metric]:
    """The task's metrics, once it is clear that these tables can be judged by them."""
    declared = task.config.validation
    assert declared

    def refuse(option: str, problem: str) -> TaskError:
        return TaskError(f"{task.place('validation', option)}: {problem}")

    try:
        metrics = [find_metric(name) for name in declared.metrics]
    except ValueError as error:
        raise refuse("metrics", str(error)) from None
    if not key:
        raise refuse("table", "the validation's truth needs a `-- key:` line, which joins it to the predictions.")
    for option, name in (*(("table", name) for name in key), ("prediction", declared.prediction)):
        if name not in predictions:
            raise refuse(option, f'the predictions have no column "{name}". {suggest(name, predictions)}')
    if any(metric.ranks_lists for metric in metrics) and declared.query not in key:
        raise refuse("query", "a ranking metric needs `query`, the column of truth's key that names each list.")
    if not all(metric.ranks_lists for metric in metrics) and declared.label not in truth:
        raise refuse("label", f'truth has no column "{declared.label}". {suggest(declared.label, truth)}')
    is_class = predictions[declared.prediction] == "VARCHAR"
    if is_class and (unfit := set(declared.metrics) - {"accuracy", "log_loss"}):
        raise refuse("metrics", f"{min(unfit)} needs a number, and {declared.prediction} is text.")
    if is_class and "log_loss" in declared.metrics and "probabilities" not in predictions:
        raise refuse("metrics", "log_loss over classes needs the model's `probabilities` among the predictions.")
    return metrics


@dataclass(frozen=True)
class Judge:
    """`predictions` and `truth` are a query for each fold."""

    database: Database
    declared: Validation
    key: tuple[str, ...]
    predictions: list[str]
    truth: list[str]

    def measure(self, metric: Metric, values: Path) -> Score:
        """The metric over all folds. Each unit's value is left in `values`, for later comparisons."""
        (self.rank_lists if metric.ranks_lists else self.join_rows)(metric)
        self.database.write(metric.sql, values, 3)
        stored = read_parquet([values])
        mean, spread, count = self.database.rows(f"select avg(value), stddev_samp(value), count(*) from {stored}")[0]
        if not count:
            raise DataError(f"{metric.name} is undefined: the truth has no rows, or one class only in every fold.")
        folds = self.database.rows(f"select avg(value) from {stored} group by fold order by fold")
        return Score(mean, (spread or 0) / math.sqrt(count), tuple(value for (value,) in folds), count)

    def recall_by_source(self, candidates: list[str]) -> dict[str, float]:
        """The share of the truth that each source of candidates holds, and that any does."""
        self._view("truth", self.truth)
        self._view("offered", candidates)
        key = identifiers(self.key)
        found = self.database.rows(
            f"with relevant as (select __fold, {key}, true as is_relevant from truth where {self._gain()} > 0)"
            f" select if(grouping(source) = 1, 'any', source::varchar),"
            f" count(distinct (__fold, {key})) filter (is_relevant) / (select count(*) from relevant) as recall"
            f" from offered left join relevant using (__fold, {key}) group by rollup (source)"
            " order by grouping(source), recall desc, 1"
        )
        return dict(found)

    def join_rows(self, metric: Metric) -> None:
        """Create the view `judged`."""
        columns = self._truth_and_predictions()
        label = f"truth.{identifier(self.declared.label)}"
        prediction = f"predicted.{identifier(self.declared.prediction)}"
        if columns[self.declared.prediction] == "VARCHAR":
            label += "::varchar"
            likelihood = f"coalesce(predicted.probabilities[{label}], 0)" if "probabilities" in columns else "null"
            is_right, invalid = f"{label} = {prediction}", "prediction is null"
        else:
            label, prediction = f"{label}::double", f"{prediction}::double"
            likelihood = f"if({label} = 1, {prediction}, 1 - {prediction})"
            is_right, invalid = f"round_even({prediction}, 0) = {label}", "prediction is null or isnan(prediction)"
            if metric.name in _BINARY:
                invalid += " or label not in (0, 1)"
            if metric.name == "log_loss":
                invalid += " or likelihood not between 0 and 1"
            if metric.name in _BY_ORDER and self.declared.ascending:
                prediction = f"-{prediction}"
        values = f"{label} as label, {prediction} as prediction, {likelihood} as likelihood, {is_right} as is_right"
        self.database.run(
            f"create or replace view judged as select __fold as fold, hash({self._as_text(self.key)}) as unit,"
            f" {values}, concat_ws(', ', {identifiers(self.key)}) as __key from truth left join predicted"
            f" using (__fold, {identifiers(self.key)}) where {label} is not null"
        )
        count, example = self.database.rows(
            f"select count(*), arg_min((__key, label, prediction), __key) from judged where {invalid}"
        )[0]
        if count:
            key, *pair = ("null" if part is None else part for part in example)
            raise DataError(
                f"{metric.name} cannot judge {count:,} rows, such as {key} with the label {pair[0]} and the prediction"
                f" {pair[1]}. Each row of the truth needs a prediction; auc, average_precision and log_loss need labels"
                " of 0 or 1, and log_loss needs probabilities."
            )

    def rank_lists(self, metric: Metric) -> None:
        """Create the views `lists`, `hits` and `ideal`. Ties break by a hash, since row order can carry the label."""
        self._truth_and_predictions()
        key, query = identifiers(self.key), identifier(self.declared.query or "")
        order = f"{identifier(self.declared.prediction)} {'asc' if self.declared.ascending else 'desc'} nulls last"
        unit = f"__fold as fold, hash({query}::varchar) as unit"
        self.database.run(f"""
            create or replace view relevant as select __fold, {key}, {self._gain()} as __gain
            from truth where __gain > 0;
            create or replace view lists as select {unit} from predicted union select {unit} from truth;
            create or replace view ideal as select {unit}, __gain as gain,
                row_number() over (partition by __fold, {query} order by __gain desc) as position from relevant;
            create or replace view hits as select {unit}, __gain as gain, __position as position
            from (
                select __fold, {key}, row_number() over (
                    partition by __fold, {query} order by {order}, hash(hash({self._as_text(self.key)}))
                ) as __position
                from predicted
            ) join relevant using (__fold, {key})
        """)

    def _truth_and_predictions(self) -> Columns:
        self._view("truth", self.truth)
        columns = self._view("predicted", self.predictions)
        rows = self.database.value("select count(*) from predicted")
        if repeats := find_repeats(self.database, "predicted", ("__fold", *self.key), rows):
            raise DataError(
                f"The predictions have {repeats.times:,} rows for ({', '.join(self.key)}) ="
                f" ({', '.join(map(str, repeats.example[1:]))}). Give each key of the truth one prediction."
            )
        return columns

    def _gain(self) -> str:
        has_label = self.declared.label in self.database.columns(self.truth[0])
        return f"truth.{identifier(self.declared.label)}::double" if has_label else "1"

    def _view(self, name: str, folds: list[str]) -> Columns:
        stacked = " union all ".join(f"select *, {fold} as __fold from ({query})" for fold, query in enumerate(folds))
        self.database.run(f"create or replace view {name} as {stacked}")
        return self.database.columns(folds[0])

    @staticmethod
    def _as_text(names: tuple[str, ...]) -> str:
        return ", ".join(f"{identifier(name)}::varchar" for name in names)


def difference(database: Database, metric: Metric, values: Path, reference: Path) -> Difference | None:
    """`values` less `reference`; None unless they judge the very same units."""
    mean, spread, paired, count = database.rows(
        "select avg(gap), stddev_samp(gap), count(gap), count(*) from (select this.value - other.value as gap"
        f" from {read_parquet([values])} as this full join {read_parquet([reference])} as other using (fold, unit))"
    )[0]
    if paired < count or not count:
        return None
    margin = _Z * (spread or 0) / math.sqrt(count)
    verdict = "better" if (mean < 0) == metric.lower_is_better else "worse"
    if abs(mean) <= max(margin, 1e-12):
        verdict = "same" if margin <= 1e-12 else "within noise"
    return Difference(mean, mean - margin, mean + margin, count, verdict)
