"""A built table: its columns and the parquet files that hold it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import Any, Self

from engine.files import content_hash, stamp
from engine.learners.specs import Columns
from engine.sql import identifier, identifiers, literal, read_parquet

# These come back from parquet as they went in; any other type is cast back.
_PLAIN = re.compile(r"BOOLEAN|U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|VARCHAR|DATE|TIMESTAMP|DECIMAL\(\d+,\d+\)")


@dataclass(frozen=True)
class Part:
    path: str
    rows: int
    stamp: str
    hash: str
    external: bool = False  # an input that is read in place
    fold: int | None = None
    span: tuple[int, int] | None = None  # only these rows of the file

    @classmethod
    def of(cls, path: Path, rows: int = 0, external: bool = False) -> Self:
        return cls(str(path), rows, stamp(path), content_hash(path), external)

    def intact(self) -> bool:
        try:
            return stamp(self.path) == self.stamp or content_hash(self.path) == self.hash
        except OSError:
            return False

    def stored(self, folder: Path) -> list[Any]:
        """As JSON. The path is relative, so that a build folder can move."""
        path = self.path if self.external else self.path.removeprefix(str(folder))[1:]
        return [path, self.rows, self.stamp, self.hash, self.external]

    @classmethod
    def restored(cls, stored: list[Any], folder: Path) -> Self:
        return cls(str(folder / stored[0]), *stored[1:])


@dataclass(frozen=True)
class Table:
    columns: Columns  # empty for a model, whose parts are its files
    parts: tuple[Part, ...]
    fold_column: str | None = None
    seconds: float = 0.0
    notes: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return sum(part.rows for part in self.parts)

    @property
    def files(self) -> dict[str, Path]:
        return {path.name: path for path in (Path(part.path) for part in self.parts)}

    @property
    def bytes(self) -> int:
        """A rough size in memory."""
        return self.rows * sum(
            8 if kind != "VARCHAR" and _PLAIN.fullmatch(kind) else 32 for kind in self.columns.values()
        )

    @property
    def sql(self) -> str:
        own = {name: kind for name, kind in self.columns.items() if name != self.fold_column}
        selects = []
        for (fold, span), group in groupby(self.parts, lambda part: (part.fold, part.span)):
            parts = list(group)
            casts = {name: kind for name, kind in own.items() if not _PLAIN.fullmatch(kind)}
            columns = cast_columns(casts)
            if self.fold_column:
                columns += f", {fold}::integer as {identifier(self.fold_column)}"
            files = read_parquet([part.path for part in parts])
            if span:
                files = f"(select * from {files} where file_row_number >= {span[0]} and file_row_number < {span[1]})"
            if any(part.external for part in parts):
                files = f"(select {identifiers(own)} from {files})"
            selects.append(f"select {columns} from {files}")
        return " union all ".join(selects)

    def chunks(self, rows: int) -> Iterator[Self]:
        """The table in pieces of about `rows` rows, and at least one."""
        held: list[Part] = []
        for part in self.parts:
            pieces = max(1, round(part.rows / rows)) if "file_row_number" not in self.columns else 1
            first = part.span[0] if part.span else 0
            for piece in range(pieces):
                start, end = (first + part.rows * edge // pieces for edge in (piece, piece + 1))
                if sum(taken.rows for taken in held) + (end - start) / 2 > rows and held:
                    yield replace(self, parts=tuple(held))
                    held = []
                held.append(replace(part, rows=end - start, span=(start, end)) if pieces > 1 else part)
        yield replace(self, parts=tuple(held))


def cast_columns(casts: Columns) -> str:
    """A select list of every column, with some cast."""
    changed = ", ".join(f"{identifier(name)}::{kind} as {identifier(name)}" for name, kind in casts.items())
    return f"* replace ({changed})" if casts else "*"


def fold_column(columns: Columns, replay: str) -> str:
    return f"{replay}_fold" if "fold" in columns else "fold"


def stacked(folds: Mapping[int, Table], replay: str) -> Table:
    """One table's folds as a single table, with nothing copied."""
    first = next(iter(folds.values()))
    column = fold_column(first.columns, replay)
    parts = tuple(replace(part, fold=fold) for fold, table in folds.items() for part in table.parts)
    return Table(first.columns | {column: "INTEGER"}, parts, column)


def create_view(name: str, query: str) -> str:
    """The statement that makes `name`, or `replay.name`, stand for a query."""
    schema, _, table = name.rpartition(".")
    if not schema:
        return f"create or replace view {identifier(table)} as {query};"
    qualified = f"{identifier(schema)}.{identifier(table)}"
    return f"create schema if not exists {identifier(schema)}; create or replace view {qualified} as {query};"


def set_variables(variables: Mapping[str, Any]) -> str:
    return "".join(f"set variable {identifier(name)} = {literal(value)};\n" for name, value in variables.items())
