"""The user's files: which there are, and what their columns hold."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

from engine import sources
from engine.database import Database
from engine.errors import DataError, UsageError
from engine.files import shown
from engine.schema import Column, Source, codec
from engine.sources import spellings
from engine.sources.files import ENDINGS
from engine.sql import identifier, literal, read_parquet

_ID_WORD = re.compile(r"(?i:(^|[\W_])(id|uuid|guid|key)($|[\W_]))|[a-z](Id|ID)$")
_EXACT_IN_A_DOUBLE = 2**53
_CONVENTIONS = ("date order", "decimal mark", "encoding")


@dataclass(frozen=True)
class Entry:
    """A file, or a folder of them, that holds one table."""

    path: Path
    stem: str

    @property
    def name(self) -> str:
        """In a task, a dot names a replay's table, and `truth` is every replay's own."""
        name = "".join(letter if letter.isprintable() and letter != "." else "_" for letter in self.stem)
        return f"{name}_table" if name.lower() == "truth" else name

    @property
    def file_name(self) -> str:
        return self.name + self.path.name.removeprefix(self.stem)

    @property
    def renaming(self) -> str | None:
        if self.name == self.stem:
            return None
        return f"{self.path.name} cannot name a table, so its copy is {self.file_name}. Give later files that name."

    @property
    def files(self) -> list[Path]:
        return sources.find_files(self.path.parent, Source(self.stem, ())) if self.path.is_dir() else [self.path]

    def copies(self, home: Path) -> dict[Path, Path]:
        """Where in `home` each file belongs, unless it is there already."""
        target = home / self.file_name
        if target.exists() and target.samefile(self.path):
            return {}
        return {target / file.relative_to(self.path): file for file in self.files}


def find_inputs(paths: list[Path], folder: Path, home: Path) -> dict[str, Entry]:
    """The tables that `paths` name, or else those in `folder`."""
    if not paths and folder.is_dir():
        paths = [path for path in sorted(folder.iterdir()) if _is_table(path, home)]
    if not paths:
        raise UsageError(
            f"{shown(folder)} holds no CSV or parquet files. Name your files, or their folder with --data."
        )
    entries: dict[str, Entry] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{shown(path)} does not exist.")
        if not path.is_dir() and not _ending(path):
            raise UsageError(f"{shown(path)} is in a format that cannot be read. Save it as CSV or parquet.")
        entry = Entry(path, path.name if path.is_dir() else path.name[: -len(_ending(path))])
        if other := entries.get(entry.name.lower()):
            raise UsageError(f"{shown(other.path)} and {shown(path)} would both be the table {entry.name}. Give one.")
        entries[entry.name.lower()] = entry
    return entries


def _ending(path: Path) -> str:
    return next((ending for ending in ENDINGS if path.name.casefold().endswith(ending)), "")


def _is_table(path: Path, home: Path) -> bool:
    if path.name.startswith((".", "_", "~$")):
        return False
    if path.is_dir():  # but not the project's own folders, which --data . takes in
        is_ours = path.name in ("build", "demo") or home.resolve().is_relative_to(path.resolve())
        return not is_ours and any(_is_table(part, home) for part in path.iterdir())
    return _ending(path) not in ("", ".txt")  # a folder's .txt files are most often notes


@dataclass(eq=False)
class Input:
    """A table that has been read, and what sources.sql will declare about it."""

    name: str
    files: list[Path]
    database: Database
    scratch: Path
    headers: dict[str, str]
    types: dict[str, str] = field(default_factory=dict)
    relation: str = ""
    purpose: str = "No step reads this yet."
    key: str | None = None
    exact: set[str] = field(default_factory=set)  # columns that identify or label, and so keep their type

    def ask(self, expression: str) -> Any:
        return self.database.value(f"select {expression} from {self.relation}")

    def distinct(self, column: str) -> int:
        return self.ask(f"count(distinct {identifier(column)})")

    def is_unique(self, column: str) -> bool:
        return self.distinct(column) == self.ask("count(*)")

    def largest(self, column: str) -> float:
        return self.ask(f"max(abs({identifier(column)}::double))") or 0

    def find(self, name: str) -> str | None:
        """The column, as the file spells it."""
        return next((column for column in self.types if column.lower() == name.strip().lower()), None)

    def is_id(self, column: str) -> bool:
        kind = self.types[column]
        return bool(_ID_WORD.search(column)) and (spellings.is_integer(kind) or kind in ("VARCHAR", "UUID", "DOUBLE"))

    def is_number(self, column: str) -> bool:
        return spellings.is_number(self.types[column])

    def is_moment(self, column: str) -> bool:
        return spellings.is_moment(self.types[column])

    def is_flag(self, column: str) -> bool:
        is_numeric = self.is_number(column) or self.types[column] == "BOOLEAN"
        return is_numeric and bool(self.ask(f"bool_and({identifier(column)}::double in (0, 1))"))

    def is_category(self, column: str) -> bool:
        """Text whose values repeat, unlike names and free text."""
        return self.types[column] == "VARCHAR" and 0 < 2 * self.distinct(column) <= self.ask("count(*)")

    def declared_type(self, column: str) -> str:
        """Wide enough for later files, in which an amount may have cents and a date a time of day."""
        kind = self.types[column]
        if kind == "DATE":
            return "timestamp"
        is_amount = self.is_number(column) and column not in self.exact and not self.is_id(column)
        return "double" if is_amount and self.largest(column) < _EXACT_IN_A_DOUBLE else _lower_case(kind)

    def read_as_time(self, column: str) -> None:
        """Read a column of text as times, or raise the reader's error, which points at the value in the way."""
        with _mending_by_option():
            self.load(self.types | {column: "TIMESTAMP"})

    def mostly_matches(self, column: str, pattern: str) -> bool:
        is_match = f"regexp_full_match({identifier(column)}, {literal(pattern)})"
        return self.types[column] == "VARCHAR" and (self.ask(f"avg({is_match}::integer)") or 0) >= 0.9

    def numbers_read_as_text(self) -> Iterator[str]:
        """A note for each column that a stray value or a currency sign keeps from being a number."""
        for column in self.types:
            if not self.is_id(column) and self.mostly_matches(column, r"[$€£₽]? ?-?\d[\d.,]* ?[$€£₽%]?"):
                name = identifier(column)
                is_stray = (
                    f"not regexp_full_match({name}, '[-+\\d.,]*\\d') and {name} not in {literal(spellings.NULL_MARKS)}"
                )
                if example := self.ask(f"min({name}) filter ({is_stray})"):
                    yield f'{self.name}.{column} is text because of values like "{example}", not a number.'

    def load(self, types: dict[str, str]) -> None:
        columns = tuple(Column(name, kind) for name, kind in types.items())
        conventions: dict[str, Any] = {name.replace(" ", "_"): self.headers.get(name) for name in _CONVENTIONS}
        source = Source(self.name, columns, **conventions)
        parts = sources.convert(self.database, source, self.files, Path(mkdtemp(dir=self.scratch)))
        self.types, self.relation = types, read_parquet(parts)


def _lower_case(kind: str) -> str:
    return kind if "(" in kind and not spellings.is_decimal(kind) else kind.lower()  # a struct's fields are names


def read_input(database: Database, entry: Entry, options: dict[str, str], scratch: Path) -> Input:
    try:
        encoding = codec(options["encoding"]) if "encoding" in options else None
    except ValueError as error:
        raise UsageError(f"--encoding: {error}") from None
    with _mending_by_option():
        known = Source(entry.name, (), date_order=options.get("date_order"), encoding=encoding)
        source = sources.describe(database, entry.files, known)
    conventions = {name: getattr(source, name.replace(" ", "_")) for name in _CONVENTIONS}
    table = Input(
        entry.name, entry.files, database, scratch, {name: text for name, text in conventions.items() if text}
    )
    table.load({column.name: column.type for column in source.columns})
    return table


@contextmanager
def _mending_by_option() -> Iterator[None]:
    """The reader's errors offer a header of sources.sql, which does not exist yet."""
    try:
        yield
    except DataError as error:
        message = re.sub(r'Put "-- date order.*', 'Give --date-order "day first" or "month first".', str(error))
        raise DataError(re.sub(r'"-- encoding: (.*)"', r"--encoding \1", message)) from None
