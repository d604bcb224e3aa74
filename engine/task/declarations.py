"""sources.sql: each input as a `create table`."""

import re
from dataclasses import dataclass
from pathlib import Path

import duckdb

from engine.errors import TaskError, suggest
from engine.files import shown
from engine.schema import Column, Source, codec
from engine.task.headers import SOURCE_HEADERS, Header, read_header
from engine.task.parsing import code_line, explain_error, read_text, statements, without_header

_CREATE_TABLE = re.compile(r'(?i)create\s+table\s+(?:"((?:[^"]|"")+)"|(\w+))\s*\(')


@dataclass(frozen=True)
class Declaration:
    source: Source
    header: Header
    outcomes: tuple[str, ...]

    @property
    def known_at(self) -> str | None:
        return self.header.values.get("known at")

    @property
    def outcomes_known_at(self) -> str | None:
        return self.header.values.get("outcomes known at", self.known_at)

    @property
    def audit_exception(self) -> str | None:
        return self.header.values.get("audit exception")


def read_declarations(path: Path) -> dict[str, Declaration]:
    file, headers = shown(path), {}
    with duckdb.connect(config={"threads": 1, "enable_external_access": False}) as catalogue:
        for text, first_line in statements(read_text(path)):
            place = f"{file}, line {code_line(text, first_line)}"
            if not (opening := _CREATE_TABLE.match(without_header(text))):
                raise TaskError(f"{place}: expected `create table name (columns)`.")
            try:
                catalogue.execute(text)
            except duckdb.Error as error:
                raise TaskError(explain_error(error, file, text, first_line)) from None
            name = opening[2] or opening[1].replace('""', '"')
            headers[name] = place, read_header(text, file, SOURCE_HEADERS, first_line)
        columns = catalogue.execute(
            "select table_name, column_name, data_type, not is_nullable, column_default from duckdb_columns()"
            " where not internal order by column_index"
        ).fetchall()
        constraints = catalogue.execute(
            "select table_name, constraint_type, constraint_column_names, expression from duckdb_constraints()"
            " order by constraint_type, constraint_index"
        ).fetchall()
    if not headers:
        raise TaskError(f"{file}: no source is declared. Add a `create table` for each input file.")
    return {
        name.lower(): _declaration(
            name, *headers[name], *([row[1:] for row in rows if row[0] == name] for rows in (columns, constraints))
        )
        for name in headers
    }


def _declaration(name: str, place: str, header: Header, columns: list[tuple], constraints: list[tuple]) -> Declaration:
    if any(kind == "FOREIGN KEY" for kind, _, _ in constraints):
        raise TaskError(f"{place}: {name} has a foreign key, which is not enforced. Write a query in checks/ instead.")
    if any(default is not None for *_, default in columns):
        raise TaskError(f"{place}: {name} has a default or a generated column. Compute it in a step instead.")
    source = Source(
        name,
        tuple(Column(*column[:3]) for column in columns),
        keys=tuple(tuple(names) for kind, names, _ in constraints if kind in ("PRIMARY KEY", "UNIQUE")),
        checks=tuple(expression for kind, _, expression in constraints if kind == "CHECK"),
        optional="optional" in header.values,
        optional_columns=header.names("optional columns"),
        date_order=header.choice("date order", "day first", "month first"),
        encoding=_encoding(header),
        decimal_mark=header.choice("decimal mark", "point", "comma"),
    )
    spelling = {column.name.lower(): column.name for column in source.columns}
    for line in ("outcomes", "optional columns"):
        for column in header.names(line):
            if column.lower() not in spelling:
                hint = suggest(column, spelling.values())
                raise TaskError(f'{header.place(line)}: {name} has no column "{column}". {hint}')
    return Declaration(source, header, tuple(spelling[outcome.lower()] for outcome in header.names("outcomes")))


def _encoding(header: Header) -> str | None:
    try:
        return codec(header.values["encoding"]) if "encoding" in header.values else None
    except ValueError as error:
        raise TaskError(f"{header.place('encoding')}: {error}") from None
