"""When a table's rows happened, as SQL."""

import re
from collections.abc import Sequence

from engine.errors import UsageError
from engine.starters.inputs import Input
from engine.starters.rendering import quoted
from engine.starters.roles import Place, Request, places

# Numbers that stand for times, by the range in which all of a column lies.
_NUMBERED = (
    (19_000_101, 21_001_231, "strptime({}::bigint::varchar, '%Y%m%d')"),
    (10**8, 10**10, "make_timestamp(({} * 1000000)::bigint)"),
    (10**11, 10**13, "make_timestamp(({} * 1000)::bigint)"),
)


def time_columns(tables: Sequence[Input]) -> list[Place]:
    def is_named_so(column: str) -> bool:
        return bool(re.search(r"(?i)timestamp|(^|[\W_])(time|date|ts|at)$", column))

    def is_dated_text(place: Place) -> bool:
        """Dates that cannot be read as they stand must raise the reader's error, not pass for no time at all."""
        return place.table.mostly_matches(place.column, r"\d+[-./]\d+[-./]\d+.*")

    return [
        place
        for place in places(tables)
        if place.table.is_moment(place.column)
        or (is_named_so(place.column) and (_numbered(place) or is_dated_text(place)))
    ]


def time_sql(place: Place) -> str:
    """The column as a timestamp."""
    table, column = place
    if table.types[column] == "VARCHAR":
        table.read_as_time(column)
    if table.is_moment(column):
        return quoted(column) + ("" if table.types[column] in ("DATE", "TIMESTAMP") else "::timestamp")
    if reading := _numbered(place):
        return reading.format(quoted(column))
    raise UsageError(f"{place} holds no times. Name a column of dates, timestamps, or seconds since 1970.")


def _numbered(place: Place) -> str | None:
    table, column = place.table, quoted(place.column)
    if not table.is_number(place.column):
        return None
    for low, high, reading in _NUMBERED:
        is_time = f"{column} between {low} and {high} and try({reading.format(column)}) is not null"
        if table.ask(f"bool_and({is_time}) filter ({column} is not null)"):
            return reading
    return None


def is_daily(place: Place) -> bool:
    """Whether the times are whole days, so that the last of them stands for all of its day."""
    time = time_sql(place)
    return bool(place.table.ask(f"bool_and({time} = date_trunc('day', {time}))"))


def link(table: Input, other: Input) -> str | None:
    """The one id that leads from each row of `table` to a row of `other`."""
    shared = [column for column in other.types if table.find(column) and other.is_id(column)]
    keys = [column for column in shared if other.is_unique(column)]
    return keys[0] if len(keys) == 1 else None


def note_incomplete(request: Request, table: Input, columns: Sequence[str]) -> None:
    if count := table.ask(f"count(*) filter ({' or '.join(f'{quoted(name)} is null' for name in columns)})"):
        request.notes.append(f"{count:,} rows of {table.name} have no {' or no '.join(columns)}, and are left out.")
