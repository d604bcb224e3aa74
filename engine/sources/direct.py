"""The fast way through CSV: one typed pass by DuckDB, which gives up at anything out of the ordinary."""

import re
import shutil
from collections import defaultdict
from pathlib import Path

from engine.database import Database
from engine.schema import Column, Source
from engine.sources import spellings
from engine.sources.layout import Layout
from engine.sources.names import locate
from engine.sources.text import BLOCK, MAX_ROW_LENGTH, is_gzipped, open_text, skip_lines
from engine.sql import exact_paths, identifier, literal

# Only a file that marks decimals this way can hold such a number: it is no group of thousands.
PROOF = r"-?(\d+{0}(\d{{1,2}}|\d{{4,}})|(0|\d{{4,}}){0}\d+)([eE][-+]?\d+)?"
GIVE_UP = "error('out of the ordinary')"


def convert_directly(database: Database, source: Source, layouts: list[Layout], folder: Path) -> list[Path] | None:
    """Parquet of the declared columns, whose floats may not yet be finite; or None."""
    import duckdb

    alike = defaultdict(list)
    for layout in layouts:
        alike[layout.delimiter, len(layout.names), locate(source, layout.path, layout.names, layout.place)].append(
            layout
        )
    written: list[Path] = []
    for (_, _, origins), group in alike.items():
        target = folder / f"{len(written)}.parquet"
        paths = [_plain_file(layout, folder / f"plain-{number}.csv") for number, layout in enumerate(group)]
        # Doubles are fastest parsed by the reader itself, which however knows no null marks.
        for parse_doubles in (True, False):
            try:
                database.write(_query(source, group[0], origins, paths, parse_doubles), target, len(origins))
                break
            except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.NotImplementedException) as error:
                if not (parse_doubles and isinstance(error, duckdb.ConversionException)):
                    return None
        for copy in folder.glob("plain-*.csv"):
            copy.unlink()
        written.append(target)
    return written


def _plain_file(layout: Layout, copy: Path) -> Path:
    """The file as UTF-8 with one line above its rows. DuckDB would take a cut-off gzip file for a whole one."""
    if layout.encoding == "utf_8" and layout.first_line == 2 and not is_gzipped(layout.path):
        return layout.path
    with open_text(layout.path, layout.encoding) as stream, copy.open("w", encoding="utf-8", newline="") as out:
        skip_lines(stream, layout.first_line - 1)
        out.write(layout.delimiter.join("c" * len(layout.names)) + "\n")
        shutil.copyfileobj(stream, out, BLOCK)
    return copy


def _query(
    source: Source, layout: Layout, origins: tuple[int | str | None, ...], paths: list[Path], parse_doubles: bool
) -> str:
    mark = source.decimal_mark or _decimal_mark(source, layout, origins)
    types = ["varchar"] * len(layout.names)
    values = []
    for column, origin in zip(source.columns, origins, strict=True):
        value = f"c{origin}" if isinstance(origin, int) else f"{literal(origin)}::varchar"
        if isinstance(origin, int) and column.type == "DOUBLE" and mark and parse_doubles:
            types[origin] = "double"
        else:
            value = _checked(value, column, source.date_order if spellings.is_moment(column.type) else mark)
        values.append(f"{value} as {identifier(column.name)}")
    columns = ", ".join(f"c{position}: '{type_}'" for position, type_ in enumerate(types))
    return (
        f"select {', '.join(values)} from read_csv({exact_paths(paths)}, columns = {{{columns}}}, auto_detect = false,"
        f""" header = true, delim = {literal(layout.delimiter)}, quote = '"', escape = '"', strict_mode = true,"""
        f" decimal_separator = '{',' if mark == 'comma' else '.'}', hive_partitioning = false, compression = 'none',"
        f" max_line_size = {MAX_ROW_LENGTH}, buffer_size = {2 * MAX_ROW_LENGTH})"
    )


def _decimal_mark(source: Source, layout: Layout, origins: tuple[int | str | None, ...]) -> str | None:
    """The mark that the first rows prove, or else the one that the delimiter implies."""
    positions = [o for c, o in zip(source.columns, origins, strict=True) if spellings.is_number(c.type)]
    numbers = [row[p] for row in layout.head for p in positions if isinstance(p, int) and p < len(row)]
    for mark, sign in (("comma", ","), ("point", r"\.")):
        if any(map(re.compile(PROOF.format(sign)).fullmatch, numbers)):
            return mark
    return None if layout.delimiter == ";" else "point"


def _checked(text: str, column: Column, convention: str | None) -> str:
    if column.type == "VARCHAR":
        # DuckDB keeps quotes that follow several spaces, where the careful reader opens a quoted value.
        return f"""case when {text} like '  %"%' then {GIVE_UP} else {spellings.tidy_text(text)} end"""
    if spellings.is_number(column.type) and column.type != "FLOAT":
        value = spellings.plain_number(text, column.type, convention)
    else:
        value = spellings.read(text, "VARCHAR", column.type, convention)
    missing = spellings.is_missing(text, "VARCHAR", column.type)
    return f"case when {missing} then null else coalesce({value}, {GIVE_UP}) end"
