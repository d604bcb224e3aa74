"""models/<task>.toml, and the changes that variants and --set make to it."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time
from functools import cached_property
from pathlib import Path
from typing import Any

from pydantic import Field, PositiveInt, ValidationError

from engine.errors import EngineError, TaskError, UsageError, suggest
from engine.files import shown
from engine.learners.specs import Als, AlsSettings, Declared, Model, Supervised
from engine.task.parsing import read_text

Changes = dict[str, Any]
_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    date: "a date such as 2025-01-31",
    datetime: "a date or time such as 2025-01-31T12:00:00",
    list: "a list such as [1, 2]",
}


class ReplayConfig(Declared):
    folds: PositiveInt = 1
    hides: str | None = None
    parameters: dict[str, Any] = Field(default={})
    freeze: list[str] = Field(default=[])


class Validation(Declared):
    metrics: list[str] = Field(min_length=1)
    prediction: str = "score"
    label: str = "label"
    table: str | None = None
    query: str | None = None
    ascending: bool = False
    candidates: str | None = None
    baselines: list[str] = Field(default=[])


class Variant(Declared):
    description: str = ""
    parameters: dict[str, Any] = Field(default={})
    tables: dict[str, str] = Field(default={})
    models: dict[str, dict[str, Any]] = Field(default={})
    replays: dict[str, dict[str, Any]] = Field(default={})


class Config(Declared):
    format: int = Field(default=1, ge=1, le=1)
    description: str = ""
    output: str = "submission"
    entity: str | None = None
    parameters: dict[str, Any] = Field(default={})
    tables: dict[str, str] = Field(default={})
    models: dict[str, Model] = Field(default={})
    replays: dict[str, ReplayConfig] = Field(default={})
    validation: Validation | None = None
    variants: dict[str, Variant] = Field(default={})


@dataclass(frozen=True)
class ConfigFile:
    file: str
    text: str
    raw: dict[str, Any]

    @cached_property
    def _keys(self) -> list[list[str]]:
        """For each line, the names of its table and of the keys that it sets."""
        keys, table = [], list[str]()
        for line in self.text.split("\n"):
            heading = re.match(r"\s*\[+([\w\s.\"'-]+)\]", line)
            words = re.findall(r"[\w-]+", heading[1] if heading else " ".join(re.findall(r"[\w.\"'-]+\s*=", line)))
            table = words if heading else table
            keys.append(words if heading else table + words)
        return keys

    def place(self, *path: object) -> str:
        """The file and line that come nearest to setting the value at `path`."""
        wanted, best = [str(part) for part in path], (0, 1)
        for number, keys in enumerate(self._keys, 1):
            if keys[:1] == wanted[:1]:
                remaining = iter(keys)
                depth = next((index for index, part in enumerate(wanted) if part not in remaining), len(wanted))
                best = (depth, number) if depth > best[0] else best
        return f"{self.file}, line {best[1]}"

    def configure(self, changes: Sequence[Changes] = (), variant: str | None = None) -> Config:
        """The file with `changes` applied in order. `variant` says where to look for their mistakes."""
        raw = self.raw
        for change in changes:
            raw = merged(raw, change)
        try:
            config = Config.model_validate(raw)
        except ValidationError as error:
            path, problem = _first_problem(error)
            place = self.place("variants", variant, *path) if variant else self.place(*path)
            raise TaskError(f"{place}: {problem}") from None
        parameters = self.parameters(config.parameters, *(("variants", variant) if variant else ()))
        return config.model_copy(update={"parameters": parameters})

    def parameters(self, values: Mapping[str, Any], *path: object) -> dict[str, Any]:
        """`values` in the types of their defaults."""
        try:
            return {(name := written): self.typed(name, value) for written, value in values.items()}
        except EngineError as error:
            raise TaskError(f"{self.place(*path, 'parameters', name)}: {error}") from None

    def typed(self, name: str, value: Any) -> Any:
        defaults = self.raw.get("parameters", {})
        if name not in defaults:
            raise UsageError(f'there is no parameter "{name}". {suggest(name, defaults)}')
        kind = type(defaults[name])
        if kind not in _KINDS or name != name.lower() or name in ("fold", "folds", "column"):
            raise UsageError(
                f'"{name}" cannot be a parameter. Use a lower-case name other than fold, folds and column,'
                " and a number, text, date, boolean or list."
            )
        return _like(defaults[name], value, name)

    def overrides(self, values: Mapping[str, Any], variant: Changes) -> Changes:
        """The changes that --set asks for: a parameter by its name, anything else by its dotted path."""
        changes: Changes = {}
        for name, value in values.items():
            try:
                if "." not in name:
                    change: Changes = {"parameters": {name: self.typed(name, value)}}
                else:
                    change = _toml_value(value) if isinstance(value, str) else value
                    for part in reversed(name.split(".")):
                        change = {part: change}
                changes = merged(changes, change)
                self.configure([variant, changes])
            except EngineError as error:
                raise UsageError(f"--set {name}: {re.sub(r'^.*?, line [0-9]+: ', '', str(error))}") from None
        return changes


def read_config(path: Path) -> ConfigFile:
    text = read_text(path)
    try:
        return ConfigFile(shown(path), text, tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        problem, _, position = str(error).rpartition(" (at ")
        line = re.match(r"line (\d+)", position)
        raise TaskError(f"{shown(path)}, line {line[1] if line else len(text.splitlines())}: {problem}.") from None


def merged(base: Mapping[str, Any], change: Mapping[str, Any]) -> dict[str, Any]:
    result = dict(base)
    if change.get("learner", base.get("learner")) != base.get("learner"):
        result.pop("settings", None)  # one library's settings mean nothing to another
    for name, value in change.items():
        is_table = isinstance(value, dict) and isinstance(result.get(name), dict)
        result[name] = merged(result[name], value) if is_table else value
    return result


def _like(default: Any, value: Any, name: str) -> Any:
    """`value`, which may be text, in the type of a parameter's default."""
    kind, given = type(default), value
    if isinstance(value, str) and kind is not str:
        with suppress(ValueError):
            value = kind.fromisoformat(value) if kind in (date, datetime) else _toml_value(value)
    if kind is float and type(value) is int:
        value = float(value)
    if kind is datetime and type(value) is date:
        value = datetime.combine(value, time())
    if not isinstance(value, kind) or (kind, type(value)) in ((int, bool), (date, datetime)):
        raise UsageError(f'the parameter {name} is "{given}", but must be {_KINDS[kind]}, like its default.')
    if kind is list and len(kinds := set(map(type, default))) == 1 and kinds <= set(_KINDS):
        return [_like(default[0], item, name) for item in value]
    return value


def _toml_value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return text


def _first_problem(error: ValidationError) -> tuple[list[object], str]:
    # A misspelt key shows as both unknown and missing, and the first is the more useful.
    problem = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    path: list[object] = list(problem["loc"])
    owner: Any = Config
    if path[0] == "models" and len(path) > 2:
        owner = (AlsSettings if len(path) > 4 else Als) if path.pop(2) == "als" else Supervised
    elif len(path) > 1:
        owner = {"replays": ReplayConfig, "validation": Validation, "variants": Variant}.get(str(path[0]), Config)
    dotted, last = ".".join(map(str, path)), str(path[-1])
    match problem["type"]:
        case "extra_forbidden":
            return path, f'"{last}" is not a known key. {suggest(last, owner.model_fields)}'
        case "missing":
            return path, f"{dotted} is missing. Add it."
        case "union_tag_invalid" | "union_tag_not_found":
            return [*path, "learner"], f"{dotted}.learner must be lightgbm, xgboost, linear or als."
    return path, f"{dotted} is {problem['input']!r}. {problem['msg']}."
