"""Hold typed rows to a source's `not null`, keys and checks."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from engine.database import Database
from engine.errors import DataError
from engine.keys import find_repeats
from engine.schema import Source
from engine.sources.names import excerpt
from engine.sources.readings import share
from engine.sources.spellings import FLOATS, is_number
from engine.sources.tables import Table
from engine.sql import identifier, literal

COLUMNS_A_SCAN = 16  # a reader holds pages of every column that it scans
TOTAL_LABELS = ("total", "totals", "grand total", "sum", "итого", "всего")
FILE, PLACE = '" file"', '" place"'  # no column's name starts with a space


@dataclass(frozen=True)
class Breach:
    condition: str  # true for the rows at fault
    problem: str
    mend: str
    columns: tuple[str, ...] = ()  # whose values are worth showing


def _scan(database: Database, relation: str, aggregates: list[str]) -> list[object]:
    chunks = (aggregates[start : start + COLUMNS_A_SCAN] for start in range(0, len(aggregates), COLUMNS_A_SCAN))
    return [value for chunk in chunks for value in database.rows(f"select {', '.join(chunk)} from {relation}")[0]]


def floats_are_finite(database: Database, source: Source, relation: str) -> bool:
    sums = [f"isfinite(sum({identifier(c.name)}))" for c in source.columns if c.type in FLOATS]
    return False not in _scan(database, relation, sums)


def has_empty_row(database: Database, source: Source, relation: str) -> bool:
    if any(column.required for column in source.columns):
        return False  # or else it is a breach
    nulls = " and ".join(f"{identifier(column.name)} is null" for column in source.columns[:COLUMNS_A_SCAN])
    if not database.rows(f"select 1 from {relation} where {nulls} limit 1"):
        return False
    nulls = " and ".join(f"{identifier(column.name)} is null" for column in source.columns)
    return bool(database.rows(f"select 1 from {relation} where {nulls} limit 1"))


def find_breach(database: Database, source: Source, relation: str, rows: int) -> Breach | None:
    required = [column.name for column in source.columns if column.required]
    counts = _scan(database, relation, [f"count({identifier(name)})" for name in required])
    for name, count in zip(required, counts, strict=True):
        if count != rows:
            return Breach(
                f"{identifier(name)} is null", f"{name} has no value, but needs one", "Fill it in, or remove the row."
            )
    for check in source.checks:
        broken = f"not (\n{check}\n)"
        if database.rows(f"select 1 from {relation} where {broken} limit 1"):
            used = tuple(column.name for column in source.columns if _mentions(check, column.name))
            problem = (
                f"which breaks the check {' '.join(check.split())}" if used else f"the row breaks the check {check}"
            )
            return Breach(broken, problem, "Correct the file, or change the check in sources.sql.", used[:4])
    for key in source.keys:
        filled = " and ".join(f"{identifier(name)} is not null" for name in key)  # as in SQL, nulls never clash
        if repeats := find_repeats(database, f"(from {relation} where {filled})", key, rows):
            same = (f"{identifier(name)}::varchar = {literal(v)}" for name, v in zip(key, repeats.example, strict=True))
            others = f" In all, {repeats.keys:,} keys are repeated." if repeats.keys > 1 else ""
            return Breach(
                " and ".join(same), "a key that is repeated", f"Keep one row for each key.{others}", tuple(key)
            )
    return None


def find_totals(database: Database, source: Source, relation: str) -> Breach | None:
    """A spreadsheet's row of totals passes for data when its label lands in a text column."""
    label = next((column.name for column in source.columns if column.type == "VARCHAR"), None)
    numbers = [identifier(column.name) for column in source.columns if is_number(column.type)]
    if label is None or not numbers:
        return None
    labelled = f"lower(rtrim({identifier(label)}, ':')) in {literal(TOTAL_LABELS)}"
    count, rows = database.rows(
        f"select count(*) filter (strlen({identifier(label)}) < 13 and {labelled}), count(*) from {relation}"
    )[0]
    if count != 1 or rows < 3:
        return None
    halves = [f"abs(sum({n}::double) / nullif(sum({n}::double) filter ({labelled}), 0) - 2) < 1e-4" for n in numbers]
    if True not in _scan(database, relation, halves):
        return None
    return Breach(labelled, "and the row adds up the others", "Remove the row of totals.", (label,))


def _mentions(check: str, name: str) -> bool:
    return re.search(rf"(?<!\w){re.escape(name)}(?!\w)", check, re.IGNORECASE) is not None


def point_at(database: Database, source: Source, breach: Breach, typed: list[tuple[Table, list[str]]]) -> DataError:
    """Find a breach in the tables that it came from, each given with the SQL of its declared columns."""
    files: list[Path] = []
    selects = []
    for table, values in typed:
        place = f"file + {len(files)} as {FILE}, place as {PLACE}"
        selects.append(f"select {named(source, values)}, {place} from {table.relation}")
        files += table.files
    rows = f"({' union all '.join(selects)})"
    texts = "".join(f", {identifier(name)}::varchar" for name in breach.columns)
    faults = f"from {rows} where {breach.condition}"
    first, *rest = database.rows(f"select {FILE}, {PLACE}{texts} {faults} order by 1, 2 limit 2")
    whole = replace(typed[0][0], files=tuple(files))
    given = "".join(
        f"{name} is empty, " if text is None else f'{name} is "{excerpt(text)}", '
        for name, text in zip(breach.columns, first[2:], strict=True)
    )
    count = share(database.value(f"select count(*) {faults}"), database.value(f"select count(*) from {rows}"))
    again = f" The next is at {whole.place(*rest[0][:2])}." if rest else ""
    return DataError(f"{whole.place(*first[:2])}: {given}{breach.problem}.\n{count}{again} {breach.mend}")


def named(source: Source, values: list[str]) -> str:
    return ", ".join(f"{value} as {identifier(c.name)}" for value, c in zip(values, source.columns, strict=True))
