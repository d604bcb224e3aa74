"""Learn a source's columns from its files."""

import re
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.database import Database
from engine.errors import DataError
from engine.files import shown
from engine.schema import Column, Source
from engine.sources import spellings
from engine.sources.files import is_parquet, partition_values
from engine.sources.layout import find_layouts
from engine.sources.names import fill_pattern, fold, is_unnamed, missing_columns, tidy
from engine.sources.readings import Cells, Reading, choose, survey
from engine.sources.tables import Table, csv_table, damage_reported, parquet_columns, parquet_tables

# Codes that only look like numbers: a number would drop the zero or the plus, or the last digits.
CODE = r"^(\+|-?0\d)"
TOO_LONG_FOR_A_DOUBLE = r"^-?\d{16}"


def expand(database: Database, source: Source, files: list[Path]) -> Source:
    """Replace each declared name that holds `*` with the matching columns of the files, in natural order."""
    names = sorted(_column_names(database, files, source), key=_natural) if files else []
    taken = {fold(column.name) for column in source.columns if "*" not in column.name}
    columns = []
    for column in source.columns:
        if "*" not in column.name:
            columns.append(column)
            continue
        matches = [match for name in names if (match := fill_pattern(column.name, name))]
        if files and not matches:
            raise missing_columns(source, [column.name], names, shown(files[0]))
        columns += [replace(column, name=name) for name in matches if fold(name) not in taken]
        taken.update(map(fold, matches))
    return replace(source, columns=tuple(columns))


def _natural(name: str) -> tuple[str, str]:
    return re.sub(r"[0-9]+", lambda digits: digits[0].zfill(30), fold(name)), fold(name)


def _column_names(database: Database, files: list[Path], source: Source) -> list[str]:
    """Every name that any of the files has, once."""
    if is_parquet(files[0]):
        names = [name for path in files for name in parquet_columns(database, path)]
    else:
        names = [name for layout in find_layouts(files, source) for name in layout.names]
    if len(files) > 1:
        names += reversed(partition_values(files[0]))
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(fold(name), tidy(name))
    return [name for name in first.values() if not is_unnamed(name)]


def describe(database: Database, files: list[Path], known: Source | None = None) -> Source:
    """A declaration under which `convert` accepts the files and loses nothing. Every row has a say.

    `known` is a source with no columns, whose conventions hold. Those that the files show are added.
    """
    known = known or Source(files[0].name, ())
    source = replace(known, columns=tuple(Column(name, "VARCHAR") for name in _column_names(database, files, known)))
    if not source.columns:
        raise DataError(f"{shown(files[0])} has no column with a name. Add a header.")
    if is_parquet(files[0]):
        with damage_reported(database, files):
            return _describe(database, source, parquet_tables(database, source, files))
    with TemporaryDirectory() as scratch:
        return _describe(database, source, [csv_table(source, find_layouts(files, source), Path(scratch))])


def _describe(database: Database, source: Source, tables: list[Table]) -> Source:
    found = [_first_fit(database, source, tables, position) for position in range(len(source.columns))]
    columns, shown_conventions = [], set[str | None]()
    for column, readings in zip(source.columns, found, strict=True):
        settled = readings and all(
            len(choose(reading, [other[number] for other in found if other])) == 1
            for number, reading in enumerate(readings)
        )
        columns.append(readings[0].cells.column if settled else column)
        if settled:
            is_date = spellings.is_moment(columns[-1].type)
            shown_conventions |= {reading.fitting[0] for reading in readings if is_date or reading.telling}
    # A later file may be too short to show them again.
    orders = shown_conventions & set(spellings.DATE_ORDERS)
    return replace(
        source,
        columns=tuple(columns),
        date_order=orders.pop() if len(orders) == 1 else source.date_order,
        decimal_mark="comma" if shown_conventions & set(spellings.DECIMAL_MARKS) == {"comma"} else source.decimal_mark,
    )


def _first_fit(database: Database, source: Source, tables: list[Table], position: int) -> list[Reading]:
    """How each table reads under the first type that suits them all; nothing, if only text does."""
    column = source.columns[position]
    candidates = [_candidates(Cells(database, table, position, column)) for table in tables]
    for type_ in dict.fromkeys(type_ for types in candidates for type_ in types):
        if type_ == "VARCHAR":
            continue
        if any("VARCHAR" in types and type_ not in types for types in candidates):
            continue
        readings = [survey(Cells(database, table, position, replace(column, type=type_)), source) for table in tables]
        if all(reading.fitting for reading in readings):
            return readings
    return []


def _candidates(cells: Cells) -> list[str]:
    """The types to try. A list that ends in VARCHAR rules out all others."""
    given, text = cells.given, cells.raw
    if spellings.is_integer(given):
        return ["BIGINT", given]
    if given in spellings.FLOATS:
        return ["DOUBLE"]
    if spellings.is_moment(given) and given != "DATE":
        return ["TIMESTAMP", given]
    if given != "VARCHAR":
        return [given] if given != '"NULL"' else []
    filled = f"not {spellings.is_missing(text, given, 'DOUBLE')}"
    if not cells.any(filled):
        return []
    moments = ["TIMESTAMP"] if cells.any(f"contains({text}, ':')") else ["DATE"]
    if not cells.any(f"{filled} and not regexp_full_match({text}, '-?\\d+')"):
        is_typed_text = not cells.table.delimiters and cells.table.names[cells.position] is not None
        return ["VARCHAR"] if is_typed_text or cells.any(f"regexp_matches({text}, '{CODE}')") else ["BIGINT", "VARCHAR"]
    if not cells.table.delimiters:
        return [*moments, "VARCHAR"]  # whoever wrote parquet chose text, which is the usual way to store dates only
    if cells.any(f"regexp_matches({text}, '{CODE}|{TOO_LONG_FOR_A_DOUBLE}')"):
        return [*moments, "TIME", "VARCHAR"]
    truths = [] if cells.any(f"{filled} and lower({text}) not in ('true', 'false')") else ["BOOLEAN"]
    return ["DOUBLE", *moments, "TIME", *truths, "VARCHAR"]
