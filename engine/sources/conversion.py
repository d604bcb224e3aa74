"""Turn a source's files into checked parquet: quickly if they are ordinary, and carefully if not."""

from pathlib import Path

from engine.database import Database
from engine.errors import DataError, TaskError
from engine.files import shown
from engine.schema import Source
from engine.sources.direct import convert_directly
from engine.sources.files import is_parquet
from engine.sources.layout import find_layouts
from engine.sources.readings import settle
from engine.sources.rules import find_breach, find_totals, floats_are_finite, has_empty_row, named, point_at
from engine.sources.tables import Table, csv_table, damage_reported, parquet_tables
from engine.sql import read_parquet


def convert(database: Database, source: Source, files: list[Path], folder: Path) -> list[Path]:
    """Check an expanded source, and give parquet files that have its columns under their declared names and types.

    They are written into the empty `folder`, unless the files are such parquet already.
    """
    for column in source.columns:
        if "HUGEINT" in column.type:
            raise TaskError(f"{source.name}.{column.name}: parquet would round a hugeint. Declare decimal(38, 0).")
    if not files:
        nulls = named(source, [f"null::{column.type}" for column in source.columns])
        database.write(f"select {nulls} limit 0", folder / "0.parquet")
        return [folder / "0.parquet"]
    before = set(folder.iterdir())
    result: list[Path] = []
    try:
        result = (_from_parquet if is_parquet(files[0]) else _from_csv)(database, source, files, folder)
    finally:
        for scratch in set(folder.iterdir()) - before - set(result):
            scratch.unlink()
    return result


def _from_csv(database: Database, source: Source, files: list[Path], folder: Path) -> list[Path]:
    layouts = find_layouts(files, source)
    written = convert_directly(database, source, layouts, folder)
    if written and _is_sound(database, source, written):
        relation = read_parquet(written)
        if not has_empty_row(database, source, relation) and not find_totals(database, source, relation):
            return written
    return _convert_carefully(database, source, [csv_table(source, layouts, folder)], folder)


def _from_parquet(database: Database, source: Source, files: list[Path], folder: Path) -> list[Path]:
    tables = parquet_tables(database, source, files)
    declared = [(column.name, column.type) for column in source.columns]
    fits = len(tables) == 1 and list(zip(tables[0].names, tables[0].types, strict=True)) == declared
    with damage_reported(database, files):
        if fits and _is_sound(database, source, files):
            return files
        return _convert_carefully(database, source, tables, folder)


def _is_sound(database: Database, source: Source, paths: list[Path]) -> bool:
    relation = read_parquet(paths)
    rows = database.value(f"select count(*) from {relation}")
    return (
        rows > 0 and floats_are_finite(database, source, relation) and not find_breach(database, source, relation, rows)
    )


def _convert_carefully(database: Database, source: Source, tables: list[Table], folder: Path) -> list[Path]:
    typed = [(table, settle(database, source, table)) for table in tables]
    written = [folder / f"careful-{number}.parquet" for number in range(len(tables))]
    rows = sum(
        database.write(f"select {named(source, values)} from {table.relation}", path, len(values))
        for (table, values), path in zip(typed, written, strict=True)
    )
    if not rows and not source.optional:
        raise DataError(f"{shown(tables[0].files[0])} has no rows. Export it again, with its data.")
    relation = read_parquet(written)
    totals = find_totals(database, source, relation) if tables[0].delimiters else None
    if breach := totals or find_breach(database, source, relation, rows):
        raise point_at(database, source, breach, typed)
    return written
