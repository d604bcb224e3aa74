"""Check a model's declaration against the columns of its tables, before any work."""

import re
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from engine.errors import suggest
from engine.learners.specs import Als, Columns, Supervised, matching, output_columns

_NUMBER = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")
_INTEGER = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER")
_TIME = re.compile(r"DATE|TIME|INTERVAL|TIMESTAMP[\w ]*")
_COUNTS = re.compile(r"(num|n|max)_(leaves|leaf|bins?|depth|iterations?|estimators|rounds?|trees?)|seed")
_MODULES = {"lightgbm": "lightgbm_trees", "xgboost": "xgboost_trees", "linear": "linear"}


class ModelProblem(Exception):
    """A mistake in a declaration. `path` leads to the option, and the caller knows the file."""

    def __init__(self, message: str, *path: str) -> None:
        super().__init__(message)
        self.path = path


def library(model: Supervised) -> ModuleType:
    """The module that wraps the model's library. Each offers `check`, `memory`, `train` and `load`."""
    return import_module(f"engine.learners.{_MODULES[model.learner]}")


def is_time(kind: str) -> bool:
    return bool(_TIME.fullmatch(kind))


def check_model(model: Supervised | Als, columns: Columns, key: tuple[str, ...]) -> Columns:
    """The columns that the model learns from."""
    if isinstance(model, Als):
        _require(model, ("user", "item", "weight"), columns, model.train)
        return {name: columns[name] for name in (model.user, model.item)}
    _require(model, ("label", "weight", "query", "group", "fold", "as_of"), columns, model.train)
    _require_key(key, model.train, "train")
    for option in ("features", "categorical"):
        for pattern in getattr(model, option):
            if not matching(columns, [pattern]):
                raise ModelProblem(f'no column of {model.train} is "{pattern}". {suggest(pattern, columns)}', option)
    for pattern in model.ignore:
        if "*" not in pattern and not matching(columns, [pattern]):
            raise ModelProblem(f'{model.train} has no column "{pattern}". {suggest(pattern, columns)}', "ignore")
    features = {name: columns[name] for name in model.pick_features(columns, key)}
    if not features:
        raise ModelProblem(f"{model.train} has no column left to learn from.", "features")
    for name, kind in features.items():
        if not (_NUMBER.fullmatch(kind) or is_time(kind) or kind == "VARCHAR"):
            raise ModelProblem(f"the feature {name} is a {kind}. Turn it into a number or text, or ignore it.", "train")
    if model.objective != "multiclass" and not _NUMBER.fullmatch(columns[model.label]):
        mend = f"Write it as a number or a condition, such as `{model.label} = 'yes'`, or use the multiclass objective."
        raise ModelProblem(f"the label {model.label} is a {columns[model.label]}. {mend}", "label")
    if model.objective == "ranking" and not model.query:
        raise ModelProblem("a ranking objective needs `query`, the column that names each list.", "settings")
    if model.learner == "xgboost" and not find_spec("xgboost"):
        raise ModelProblem("XGBoost is not installed. Install the engine with its xgboost extra.", "learner")
    library(model).check(model)
    for name, value in model.settings.items():
        if _COUNTS.fullmatch(name) and type(value) is not int:
            raise ModelProblem(f"{name} is {value!r}, but must be a whole number.", "settings", name)
    return features


def check_output(
    model: Supervised | Als, output: str, learnt: Columns, roles: Columns, columns: Columns, key: tuple[str, ...]
) -> None:
    """Whether a table with `columns` can be scored by a model that learnt from `learnt`.

    `roles` holds the types that its group and fold columns had.
    """
    table = model.outputs[output] or ""
    if isinstance(model, Als):
        _require(model, ("user", "item") if output == "scores" else ("user",), columns, table)
        return
    _require_key(key, table, "score")
    _require(model, ("group",), columns, table)
    if missing := [name for name in learnt if name not in columns]:
        names = ", ".join(missing[:8])
        raise ModelProblem(f"{table} lacks features that the model learns from: {names}. Add or ignore them.", "score")
    added = output_columns(model, output, {}, ())
    for name in set(model.carried(columns, key)) & set(added):
        raise ModelProblem(f'the model adds a column "{name}", which {table} has in its key. Rename that.', "score")
    # Categories, groups and folds are matched as text, in which 2 is not 2.0.
    for name, kind in ({name: learnt[name] for name in matching(learnt, model.categorical)} | roles).items():
        if name in columns and _INTEGER.sub("", kind) != _INTEGER.sub("", columns[name]):
            raise ModelProblem(f"{name} is a {kind} in training but a {columns[name]} in {table}. Cast one.", "score")
    for name, kind in learnt.items():
        if (kind == "VARCHAR", is_time(kind)) != (columns[name] == "VARCHAR", is_time(columns[name])):
            raise ModelProblem(f"the feature {name} is a {kind} in training but a {columns[name]} in {table}.", "score")


def _require(model: Supervised | Als, options: tuple[str, ...], columns: Columns, table: str) -> None:
    for option in options:
        if (name := getattr(model, option)) and name not in columns:
            raise ModelProblem(f'{table} has no column "{name}" for `{option}`. {suggest(name, columns)}', option)


def _require_key(key: tuple[str, ...], table: str, option: str) -> None:
    if not key:
        raise ModelProblem(f"{table} needs a key, which orders its rows. Add a `-- key: column` line to it.", option)
