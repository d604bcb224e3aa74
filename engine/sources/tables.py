"""A source's values as they are in its files, each row with its place, so that a fault can be pointed at."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING

from engine.database import Database
from engine.errors import DataError
from engine.files import shown
from engine.schema import Source
from engine.sources.layout import Layout
from engine.sources.names import check_width, excerpt, locate
from engine.sources.spellings import ZONED
from engine.sources.text import CUT_OFF, open_text, records, skip_lines
from engine.sql import identifier, literal, read_parquet

if TYPE_CHECKING:
    import pyarrow as pa

BATCH_CELLS = 50_000
BATCH_LENGTH = 1_000_000
BATCHES_A_GROUP = 12  # text takes far less room in Arrow than in Python
CHUNKS_A_FILE = 5_000  # a parquet footer lists every column of every row group, and is held in memory


@dataclass(frozen=True)
class Table:
    relation: str  # c0, c1 ... in declared order, then `file` and `place`
    types: tuple[str, ...]
    files: tuple[Path, ...]
    delimiters: str = ""  # none for parquet
    names: tuple[str | None, ...] = ()  # as parquet spells them

    def place(self, file: int, place: int) -> str:
        return f"{shown(self.files[file])}, {'line' if self.delimiters else 'row'} {place:,}"


def csv_table(source: Source, layouts: list[Layout], folder: Path) -> Table:
    """Copy the declared columns into `folder`, as text. Python's reader is slower than DuckDB's, but counts lines."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    width = len(source.columns)
    schema = pa.schema([*((f"c{n}", pa.string()) for n in range(width)), ("file", pa.int32()), ("place", pa.int64())])
    batches = chain(
        [pa.RecordBatch.from_pylist([], schema)],
        *(_batches(source, layout, file, schema) for file, layout in enumerate(layouts)),
    )
    groups = map(pa.Table.from_batches, iter(lambda: list(islice(batches, BATCHES_A_GROUP)), []))
    parts: list[Path] = []
    for first in groups:
        parts.append(folder / f"text-{len(parts)}.parquet")
        with pq.ParquetWriter(parts[-1], schema, use_dictionary=False, write_statistics=False) as writer:
            for group in chain([first], islice(groups, CHUNKS_A_FILE // width)):
                writer.write_table(group)
    pa.default_memory_pool().release_unused()
    delimiters = "".join({layout.delimiter for layout in layouts})
    return Table(read_parquet(parts), ("VARCHAR",) * width, tuple(layout.path for layout in layouts), delimiters)


def _batches(source: Source, layout: Layout, file: int, schema: "pa.Schema") -> Iterator["pa.RecordBatch"]:
    import pyarrow as pa
    import pyarrow.compute as pc

    origins = locate(source, layout.path, layout.names, layout.place)
    for lines, rows in _rows(layout):
        fields = list(zip(*rows, strict=True))
        texts = [fields[origin] if isinstance(origin, int) else [origin] * len(rows) for origin in origins]
        columns = [pc.utf8_trim(pa.array(text, pa.string()), " \t\xa0") for text in texts]
        yield pa.record_batch([*columns, [file] * len(rows), lines], schema)


def _rows(layout: Layout) -> Iterator[tuple[list[int], list[list[str]]]]:
    """Batches of rows as wide as the header, with their lines. Blank rows are left out."""
    width = len(layout.names)
    named = max((position + 1 for position, name in enumerate(layout.names) if name.strip()), default=0)
    lines: list[int] = []
    rows: list[list[str]] = []
    size = 0
    with open_text(layout.path, layout.encoding) as stream:
        skip_lines(stream, layout.first_line - 1)
        numbered = records(layout.path, stream, layout.delimiter, layout.first_line)
        for line, length, fields in numbered:
            if not any(map(str.strip, fields)):
                continue
            if len(fields) != width:
                if not _fits(fields, named, width):
                    rest = (row for _, _, row in numbered if any(map(str.strip, row)))
                    raise _ragged(layout, line, fields, 1 + sum(not _fits(row, named, width) for row in rest))
                fields = (fields + [""] * width)[:width]
            lines.append(line)
            rows.append(fields)
            size += length
            if size > BATCH_LENGTH or len(rows) * (width + 2) > BATCH_CELLS:
                yield lines, rows
                lines, rows, size = [], [], 0
    if rows:
        yield lines, rows


def _fits(fields: Sequence[str], named: int, width: int) -> bool:
    """Only blank columns at the end may come and go."""
    return len(fields) >= named and not any(map(str.strip, fields[width:]))


def _ragged(layout: Layout, line: int, fields: list[str], count: int) -> DataError:
    short = len(fields) < len(layout.names)
    mend = f"Complete or remove the row. {CUT_OFF}" if short else "Put quotes around a value that holds the delimiter."
    return DataError(
        f'{shown(layout.path)}, line {line:,}: the row "{excerpt(layout.delimiter.join(fields))}" has'
        f" {len(fields):,} {'value' if len(fields) == 1 else 'values'}, but the header has {len(layout.names):,}.\n"
        f"{count:,} {'row has' if count == 1 else 'rows have'} this problem. {mend}"
    )


def parquet_columns(database: Database, path: Path) -> dict[str, str]:
    with _reading(path):
        columns = database.columns(f"from {read_parquet([path])}")
    check_width(path, len(columns))
    return columns


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    import duckdb
    import pyarrow as pa

    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except (duckdb.Error, pa.ArrowInvalid, OSError, UnicodeError) as error:
        raise DataError(f"{shown(path)} cannot be read as parquet ({excerpt(str(error))}).\n{CUT_OFF}") from None


@contextmanager
def damage_reported(database: Database, files: list[Path]) -> Iterator[None]:
    """When a query fails, blame the first parquet file that cannot be read through, if there is one."""
    import duckdb

    try:
        yield
    except (duckdb.OutOfMemoryException, duckdb.InterruptException):
        raise
    except (duckdb.Error, UnicodeError):
        for path in files:
            for name in parquet_columns(database, path):
                with _reading(path):
                    database.rows(f"select max(hash({identifier(name)})) from {read_parquet([path])}")
        raise


def parquet_tables(database: Database, source: Source, files: list[Path]) -> list[Table]:
    """One table for each set of files that have the same columns and folder values."""
    alike = defaultdict(list)
    for path in files:
        columns = parquet_columns(database, path)
        alike[tuple(columns.items()), locate(source, path, list(columns), shown(path))].append(path)
    tables = []
    for (found, origins), paths in alike.items():
        values = [f"p{origin}" if isinstance(origin, int) else f"{literal(origin)}::varchar" for origin in origins]
        relation = (
            f"(select {', '.join(f'{value} as c{n}' for n, value in enumerate(values))},"
            " file_index::integer as file, file_row_number + 1 as place"
            f" from {read_parquet(paths)} as given({', '.join(f'p{n}' for n in range(len(found)))}))"
        )
        names, types = zip(*(found[o] if isinstance(o, int) else (None, "VARCHAR") for o in origins), strict=True)
        tables.append(Table(relation, types, tuple(paths), names=names))
        for name in (name for name, type_ in zip(names, types, strict=True) if type_ == ZONED):
            for path in paths:
                _refuse_zoned_nanoseconds(path, name)
    return tables


def _refuse_zoned_nanoseconds(path: Path, name: str) -> None:
    """DuckDB drops these while it reads, so no query can see them."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.parquet as pq

    with _reading(path), pq.ParquetFile(path) as file:
        if not any(field.name == name and getattr(field.type, "unit", "") == "ns" for field in file.schema_arrow):
            return
        row = 1
        for batch in file.iter_batches(columns=[name], use_threads=False):
            fine = np.flatnonzero(batch.column(0).cast(pa.int64()).fill_null(0).to_numpy() % 1000)
            if len(fine):
                value = batch.column(0).cast(pa.timestamp("ns")).cast(pa.string())[int(fine[0])]
                raise DataError(
                    f'{shown(path)}, row {row + fine[0]:,}: {name} is "{value}", which is finer than a microsecond.\n'
                    "Round the column to microseconds, and save the file again."
                )
            row += len(batch)
