"""The first look at a training table: its categories, classes, groups and folds, and how much of it to keep."""

from pathlib import Path

from engine.errors import DataError
from engine.learners.layout import Layout
from engine.learners.specs import Columns, Supervised, matching
from engine.sql import identifier
from engine.workspace import Workspace

MOST_CATEGORIES = 1000
MOST_CLASSES = 1000
MOST_FOLDS = 100
_VALID_LABELS = {
    "binary": ("{0} in (0, 1)", "0 or 1"),
    "probability": ("{0} between 0 and 1", "between 0 and 1"),
    "ranking": ("{0} between 0 and 30 and {0} = round({0})", "a whole number from 0 to 30"),
    "regression": ("isfinite({0})", "a finite number"),
}


def is_positive(model: Supervised) -> str:
    """The rows that sampling keeps first. Lists are sampled whole."""
    return f"{identifier(model.label)}::double > 0" if model.objective == "binary" and not model.query else "false"


def survey(
    model: Supervised, table: str, features: Columns, place: str, workspace: Workspace, folder: Path
) -> dict[Path, int]:
    database, label = workspace.database, identifier(model.label)
    rows = f"(select * from ({table}) where {label} is not null)"

    def distinct(name: str | None, most: int) -> list[str]:
        if name is None:
            return []
        column = identifier(name)
        found = database.rows(
            f"select {column}::varchar from {rows} where {column} is not null group by {column}"
            f" order by {column} limit {most + 1}"
        )
        if len(found) > most:
            raise DataError(f"{place}: {model.train}.{name} has more than {most:,} values. Use a coarser column.")
        return [value for (value,) in found]

    def commonest(name: str) -> list[str]:
        found = database.rows(
            f"select {identifier(name)}::varchar as value from {rows} where {identifier(name)} is not null"
            f" group by all order by count(*) desc, 1 limit {MOST_CATEGORIES}"
        )
        return [value for (value,) in found]

    group = identifier(model.group) if model.group else "null::integer"
    valid, expected = _VALID_LABELS.get(model.objective, ("{0} is not null", ""))
    number = label if model.objective == "multiclass" else f"{label}::double"
    weight = f"{identifier(model.weight)}::double" if model.weight else "1"
    groups = database.rows(
        f"select ({group})::varchar, count(*), count(*) filter ({is_positive(model)}),"
        f" min({label}::varchar) filter (not ({valid.format(number)})), min({number})::varchar, max({number})::varchar,"
        f" count(*) filter (not coalesce(isfinite({weight}) and {weight} >= 0, false))"
        f" from {rows} group by {group} order by {group}"
    )
    if not groups:
        raise DataError(f"{place}: {model.train} has no rows with a label, so there is nothing to learn from.")
    for name, count, _, invalid, lowest, highest, bad_weights in groups:
        where = model.train + (f" where {model.group} is {name}" if model.group else "")
        if invalid is not None:
            raise DataError(f"{place}: {model.label} is {invalid} in {where}, but this objective needs {expected}.")
        if bad_weights:
            raise DataError(f"{place}: {model.weight} is null or negative in {bad_weights:,} rows of {where}.")
        if lowest == highest and model.objective != "regression":
            raise DataError(
                f"{place}: {model.label} is {lowest.removesuffix('.0')} in all {count:,} rows of {where}."
                " A model needs two classes at least."
            )

    total, positives = sum(row[1] for row in groups), sum(row[2] for row in groups)
    keep_positives = keep_others = 1.0
    if model.max_rows and total > model.max_rows:
        kept_positives = min(positives, max(model.max_rows / 2, model.max_rows - (total - positives)))
        keep_positives = kept_positives / positives if positives else 1.0
        keep_others = (model.max_rows - kept_positives) / (total - positives)
        kept = f"{keep_positives:.0%} of the positives and {keep_others:.1%} of the rest" if positives else "evenly"
        workspace.notes.append(f"trained on about {model.max_rows:,} of {total:,} rows (max_rows), sampled {kept}.")
    declared = matching(features, model.categorical)
    layout = Layout(
        features,
        {name: commonest(name) for name, kind in features.items() if kind == "VARCHAR" or name in declared},
        distinct(model.label if model.objective == "multiclass" else None, MOST_CLASSES),
        [row[0] for row in groups],
        [round(row[2] * keep_positives + (row[1] - row[2]) * keep_others) for row in groups],
        distinct(model.fold, MOST_FOLDS),
        keep_positives,
        keep_others,
    )
    if model.fold and len(layout.folds) < 2:
        raise DataError(f"{place}: {model.train}.{model.fold} needs two values at least for out-of-fold scores.")
    return {layout.save(folder): 0}
