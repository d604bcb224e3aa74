"""The starter for a flat table: one row for each case, and a column to predict."""

from engine.errors import DataError, UsageError
from engine.learners.checking import is_time
from engine.sources import spellings
from engine.sql import literal
from engine.starters.inputs import Input
from engine.starters.rendering import Draft, free_name, quoted
from engine.starters.roles import ENTITY_WORDS, Place, Request, named_like, places, require_different

OPTIONS = ("label", "key", "entity", "objective")
_OBJECTIVES = ("binary", "multiclass", "regression")
_MOST_NUMBERED_CLASSES = 10
_MOST_CLASSES = 100
_YES = ("yes", "y", "true", "t", "1", "positive")
_FEWEST_ROWS = 20
_MANY_ROWS = 200_000  # from here on, three folds measure closely enough


def draft(request: Request, tables: list[Input]) -> Draft:
    train, label = _find_label(request, tables)
    test = _find_test(train, label, tables)
    key, entity = _find_key(request, train, test, label), _find_entity(request, train, label)
    require_different(label=label, key=key)
    require_different(label=label, entity=entity)
    rows = train.ask(f"count({quoted(label)})")
    if rows < _FEWEST_ROWS:
        raise DataError(f"{train.name} has {rows} rows with a {label}. Validation needs {_FEWEST_ROWS} at least.")
    objective = _find_objective(request, train, label)

    columns = [column for column in train.types if column not in (label, key) and (not test or test.find(column))]
    if test:
        _align(train, test, [*columns, *filter(None, [key])])
        if absent := [column for column in train.types if column != label and not test.find(column)]:
            request.notes.append(f"Left out, since {test.name} lacks them: {', '.join(absent)}.")
    unfit = [column for column in columns if column == entity or not _is_feature(train, column)]
    if unfit:
        request.notes.append(f"Not used as features (ids, free text, lists or empty): {', '.join(unfit)}.")
    if len(unfit) == len(columns):
        raise DataError(f"{train.name} has no column to learn {label} from. Add numbers, dates or categories.")
    _declare(train, test, label, key)

    def free(name: str) -> str:
        return free_name(name, train.types)

    row_id = key or free("row_id")
    values = {
        "train": train.name,
        "test": test.name if test else None,
        "label": label,
        "label_sql": _label_sql(request, train, label, objective),
        "objective": objective,
        "key": key,
        "row_id": row_id,
        # The model's scores have these columns, so the key goes by another name on its way through.
        "row_key": free("row_id") if row_id.lower() in ("score", "prediction", "probabilities") else row_id,
        "is_new": free("is_new"),
        "entity": entity,
        "dropped": [column for column in train.types if column != label and test and not test.find(column)],
        "extra": {c: test.declared_type(c) for c in test.types if not train.find(c)} if test else {},
        "unfit": unfit,
        "weekdays": {c: free(f"{c}_weekday") for c in columns if c not in unfit and train.is_moment(c)},
        "categorical": [c for c in columns if c not in unfit and train.is_id(c) and train.is_number(c)],
        "folds": 3 if rows > _MANY_ROWS else 5,
        "leaf_rows": max(2, min(20, rows // 40)),
        "is_small": rows < 20_000,
        "leaves": 7 if rows < 2_000 else 15 if rows < 20_000 else 31,
    }
    stand_ins = {"train": {train.name: None}, "test": {test.name: None} if test else {}}
    return Draft(tables, values, stand_ins)


def _find_label(request: Request, tables: list[Input]) -> Place:
    found = request.given("label", tables)
    if found is None and len(tables) == 2:  # the one column that the rows to score lack
        found = [place for place in places(tables) if not all(table.find(place.column) for table in tables)]
    if not found or (len(found) > 1 and "label" not in request.options):
        found = named_like(places(tables), "label|target|y|class")
    if len(found) > 1:  # a sample submission, or rows to score with the column left blank
        widest = max(len(place.table.types) for place in found)
        found = [p for p in found if len(p.table.types) == widest and p.table.distinct(p.column)]
    return request.settle("label", "the one to predict", found, places(tables))


def _find_test(train: Input, label: str, tables: list[Input]) -> Input | None:
    """The table of rows to score: the other one that has most of the training columns."""
    alike = [t for t in tables if t is not train and 2 * sum(map(bool, map(t.find, train.types))) >= len(train.types)]
    alike = [table for table in alike if len(table.types) > 2 or not table.find(label)]
    if len(alike) > 1:
        raise UsageError(f"{' and '.join(t.name for t in alike)} could each be the rows to score. Give one of them.")
    return alike[0] if alike else None


def _find_key(request: Request, train: Input, test: Input | None, label: str) -> str | None:
    def is_key(column: str) -> bool:
        return all((own := table.find(column)) and table.is_unique(own) for table in filter(None, (train, test)))

    found = request.given("key", [train])
    if found and not is_key(found[0].column):
        raise DataError(f"--key {found[0].column} is missing or repeated in some rows. Name another, or use --entity.")
    if found is None:
        others = [place for place in places([train]) if place.column != label]
        found = [place for place in others if train.is_id(place.column) and is_key(place.column)]
        found = named_like(found, "id") or found
    if not found:
        request.record("key", "none, so rows are numbered from 1 in file order")
        return None
    return request.settle("key", "the one that names each row", found).column


def _find_entity(request: Request, train: Input, label: str) -> str | None:
    """Rows of one customer or patient in different folds would flatter the score, so such an id is taken unasked."""
    found = request.given("entity", [train])
    if found is None:
        named = [place for place in named_like(places([train]), ENTITY_WORDS) if place.column != label]
        found = [p for p in named if _FEWEST_ROWS <= train.distinct(p.column) < train.ask(f"count({quoted(p.column)})")]
    return request.settle("entity", "the entity", found).column if found else None


def _find_objective(request: Request, train: Input, label: str) -> str:
    column, classes = quoted(label), train.distinct(label)
    if classes < 2:
        raise DataError(f"{train.name}.{label} has the same value in every row, so there is nothing to learn.")
    mark = train.ask(f"min({column}) filter ({column}::varchar in {literal(spellings.NULL_MARKS)})")
    if mark and request.options.get("objective") != "multiclass":
        raise DataError(
            f'{train.name}.{label} is "{mark}" in some rows, which may be a class or mean no label.'
            " Leave those cells empty, or give --objective multiclass."
        )
    is_number = train.is_number(label)
    is_few = is_number and classes <= _MOST_NUMBERED_CLASSES and train.ask(f"bool_and({column} = round({column}))")
    inferred = "binary" if classes == 2 else "multiclass" if is_few or not is_number else "regression"
    objective = request.options.get("objective", inferred)
    possible = dict(zip(_OBJECTIVES, (classes == 2, classes <= _MOST_CLASSES, is_number), strict=True))
    if not possible.get(objective):
        choices = " or ".join(name for name in possible if possible[name])
        mend = f"Give --objective {choices}." if choices else "Name another --label."
        raise UsageError(f"{train.name}.{label} has {classes:,} values, which does not suit {objective}. {mend}")
    request.record("objective", objective)
    if objective == "regression":
        train.exact.discard(label)
    return objective


def _label_sql(request: Request, train: Input, label: str, objective: str) -> str:
    column = quoted(label)
    if objective == "multiclass":
        return column if train.types[label] == "VARCHAR" else f"{column}::varchar"
    if objective == "regression" or train.is_flag(label):
        return f"{column}::integer" if train.types[label] == "BOOLEAN" else column
    rarest_first = f"select {column} from {train.relation} where {column} is not null group by 1 order by count(*), 1"
    values = [value for (value,) in train.database.rows(rarest_first)]
    positive = next((value for value in values if str(value).lower() in _YES), values[0])
    request.notes.append(f'The score is the probability that {label} is "{positive}".')
    return f"({column} = {literal(positive)})::integer"


def _is_feature(train: Input, column: str) -> bool:
    kind = train.types[column]
    if kind == "VARCHAR":
        return train.is_category(column)
    if train.is_id(column):
        return train.is_number(column) and 2 * train.distinct(column) <= train.ask("count(*)")
    return train.is_number(column) or is_time(kind) or kind == "BOOLEAN"


def _align(train: Input, test: Input, columns: list[str]) -> None:
    """Give the columns that both tables have the same types, which each file alone may not show."""
    ours, theirs = dict(train.types), dict(test.types)
    for column in columns:
        other = test.find(column) or column
        kinds = {ours[column], theirs[other]}
        if len(kinds) == 1 or not test.distinct(other):
            theirs[other] = ours[column]
        elif all(map(spellings.is_number, kinds)):
            ours[column] = theirs[other] = "DOUBLE"
        else:
            ours[column] = theirs[other] = "TIMESTAMP" if all(map(spellings.is_moment, kinds)) else "VARCHAR"
    for table, types in ((train, ours), (test, theirs)):
        if types != table.types:
            table.load(types)
    test.exact = {test.find(column) or column for column in train.exact}


def _declare(train: Input, test: Input | None, label: str, key: str | None) -> None:
    train.key, train.headers["outcomes"] = key, quoted(label)
    if test:
        train.purpose, train.headers["optional"] = "The rows to learn from. `engine predict` does without them.", ""
        test.purpose, test.key = "The rows to score.", key and test.find(key)
        if blank := test.find(label):
            del test.types[blank]
    else:
        train.purpose = "The rows to score. Those that have a label are learnt from."
        train.headers["optional columns"] = quoted(label)
