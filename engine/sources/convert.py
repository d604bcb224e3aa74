"""Turn a source's files into parquet of the declared columns."""

import re
from dataclasses import replace
from pathlib import Path

from engine.database import Database
from engine.errors import DataError
from engine.keys import find_repeats
from engine.schema import Column, Source
from engine.sources.files import is_parquet, shown
from engine.sql import exact_paths, identifier, read_parquet


def _relation(files: list[Path], options: str = "") -> str:
    if is_parquet(files[0]):
        return read_parquet(files)
    return f"read_csv({exact_paths(files)}, header = true, hive_partitioning = false, nullstr = ['', '\\N']{options})"


def describe(database: Database, files: list[Path]) -> tuple[Column, ...]:
    return tuple(Column(*pair) for pair in database.columns(f"from {_relation(files)}").items())


def expand(database: Database, source: Source, files: list[Path]) -> Source:
    names = [column.name.lower() for column in describe(database, files)] if files else []
    names.sort(key=lambda name: [int(p) if p.isdecimal() else p for p in re.split(r"(\d+)", name)])
    columns = []
    for column in source.columns:
        pattern = ".*".join(map(re.escape, column.name.lower().split("*")))
        columns += (
            [replace(column, name=n) for n in names if re.fullmatch(pattern, n)] if "*" in column.name else [column]
        )
    return replace(source, columns=tuple(columns))


def convert(database: Database, source: Source, files: list[Path], folder: Path) -> list[Path]:
    target = folder / "0.parquet"
    casts = ", ".join(
        f"{identifier(c.name) if files else 'null'}::{c.type} as {identifier(c.name)}" for c in source.columns
    )
    origin = f"from {_relation(files)}" if files else "limit 0"
    rows = database.write(f"select {casts} {origin}", target, len(source.columns))
    for key in source.keys:
        if repeats := find_repeats(database, read_parquet([target]), key, rows):
            raise DataError(f"{shown(files[0])}: the key {repeats.example} is repeated.")
    return [target]
