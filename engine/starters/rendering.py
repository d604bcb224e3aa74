"""Fill in a starter's templates. The user's names reach SQL and TOML only through the filters here."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
import jinja2

from engine.errors import UsageError
from engine.sql import identifier, literal
from engine.starters.inputs import Input

_TEMPLATES = Path(__file__).parent / "templates"
_MODEL_TABLES = ("", "_scores", "_importances", "_reasons", "_candidates", "_user_factors", "_item_factors")


@dataclass(frozen=True)
class Draft:
    """What a starter has decided."""

    tables: list[Input]
    values: dict[str, Any]
    # A template or folder named each_X is written once for each item of repeated["X"], under the item's key.
    repeated: dict[str, dict[str, Any]] = field(default_factory=dict)


@cache
def _keywords() -> frozenset[str]:
    with duckdb.connect() as catalogue:
        found = catalogue.sql("select keyword_name from duckdb_keywords() where keyword_category != 'unreserved'")
        return frozenset(name for (name,) in found.fetchall())


def quoted(name: str) -> str:
    """A name as one would type it: in quotes only where it needs them."""
    is_plain = re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) and name.lower() not in _keywords()
    return name if is_plain else identifier(name)


def free_name(wanted: str, taken: Iterable[str], endings: Iterable[str] = ("",)) -> str:
    used = {name.lower() for name in taken}
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in range(1, len(used) + 2))
    return next(name for name in names if not any((name + ending).lower() in used for ending in endings))


def own_columns(kind: str) -> set[str]:
    """The names that a starter's queries give to columns of their own."""
    text = "".join(path.read_text(encoding="utf-8") for path in (_TEMPLATES / kind).rglob("*.sql.j2"))
    return {"fold", "score", "rank", *re.findall(r"\bas (\w+)", re.sub(r"--.*", "", text))}


def require_no_clash(kind: str, *columns: str) -> None:
    for column in columns:
        if column.lower() in own_columns(kind):
            raise UsageError(f'The starter\'s queries have a column "{column}" of their own. Rename yours in its file.')


class _TableNames:
    """`t.features` in a template: that name, unless one of the user's files has it."""

    def __init__(self, tables: list[Input]) -> None:
        self._taken = [table.name for table in tables]

    def __getitem__(self, name: str) -> str:
        return free_name(name, self._taken, _MODEL_TABLES)


def render(task: str, kind: str, draft: Draft) -> dict[Path, str]:
    """The text of each file of the task."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"name": quoted, "literal": literal, "toml": _toml_string, "prose": _prose}
    names, folder = _TableNames(draft.tables), Path("sql", task)

    def fill(template: str, **more: Any) -> str:
        return environment.get_template(template).render(draft.values, t=names, tables=draft.tables, **more)

    files = {
        Path("models", f"{task}.toml"): fill(f"{kind}/task.toml.j2"),
        folder / "sources.sql": fill("sources.sql.j2"),
    }
    for path in sorted((_TEMPLATES / kind).rglob("*.sql.j2")):
        template, step = path.relative_to(_TEMPLATES).as_posix(), path.name.removesuffix(".sql.j2")
        place = folder / path.parent.relative_to(_TEMPLATES / kind)
        for replay in draft.repeated["replay"] if place.name == "each_replay" else [None]:
            home = place.with_name(replay) if replay else place
            if step.startswith("each_"):
                items = draft.repeated[step.removeprefix("each_")]
                files |= {home / f"{name}.sql": fill(template, each=item) for name, item in items.items()}
            elif text := fill(template, replay=replay):
                files[home / f"{step if step == 'macros' else names[step]}.sql"] = text
    return files


def _toml_string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def _prose(text: object) -> str:
    """Text for a comment, which a line break would end and a colon could turn into a header."""
    return "".join(letter if letter.isprintable() and letter != ":" else " " for letter in str(text))
