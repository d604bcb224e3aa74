"""What a task declares about an input, as both the task reader and the file reader see it."""

import codecs
from dataclasses import dataclass


@dataclass(frozen=True)
class Column:
    name: str  # may hold * in a declaration, and then stands for every matching column of the file
    type: str  # as DuckDB spells it: BIGINT, DECIMAL(9,4), TIMESTAMP
    required: bool = False


@dataclass(frozen=True)
class Source:
    name: str
    columns: tuple[Column, ...]
    keys: tuple[tuple[str, ...], ...] = ()  # the primary key first, then each unique constraint
    checks: tuple[str, ...] = ()  # SQL conditions that no row may make false
    optional: bool = False
    optional_columns: tuple[str, ...] = ()  # null throughout, when a file lacks them
    date_order: str | None = None  # "day first" or "month first", for files whose dates do not tell
    decimal_mark: str | None = None  # "point" or "comma", for files whose numbers do not tell
    encoding: str | None = None  # as Python names it, for files whose text does not tell


def codec(name: str) -> str:
    """Python's own name for a text encoding."""
    try:
        "a".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f'there is no encoding "{name}". Name one such as windows-1251 or utf-8.') from None
    return codecs.lookup(name).name.replace("-", "_")
