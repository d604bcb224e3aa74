"""Quoting. Every name, value and path that reaches a query passes through here, so users' text stays text."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from pathlib import Path


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def identifiers(names: Iterable[str]) -> str:
    return ", ".join(identifier(name) for name in names)


def literal(value: object) -> str:
    """A Python value as SQL of the matching type."""
    match value:
        case None:
            return "null"
        case bool() | int():
            return str(value).lower()
        case float():
            return f"'{value!r}'::double"
        case datetime():
            instant = value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
            return f"timestamp '{instant.isoformat(' ')}'"
        case date():
            return f"date '{value.isoformat()}'"
        case list() | tuple():
            return "[" + ", ".join(literal(item) for item in value) + "]"
    return "'" + str(value).replace("'", "''") + "'"


def exact_paths(paths: Iterable[Path | str]) -> str:
    """A list of files for DuckDB's readers, which would otherwise take *, ? and [ for a pattern."""
    return literal([re.sub(r"([*?\[])", r"[\1]", str(path)) for path in paths])


def read_parquet(paths: Iterable[Path | str], options: str = "") -> str:
    # Without hive_partitioning = false, a folder named a=b anywhere in the path would add a column.
    return f"read_parquet({exact_paths(paths)}, hive_partitioning = false{', ' if options else ''}{options})"
