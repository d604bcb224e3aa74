"""Settle how each column is spelled, or say which value stands in the way."""

from dataclasses import dataclass

from engine.database import Database
from engine.errors import DataError
from engine.schema import Column, Source
from engine.sources import spellings
from engine.sources.names import excerpt
from engine.sources.tables import Table


@dataclass(frozen=True)
class Cells:
    """One column of a table, to be read as a declared type."""

    database: Database
    table: Table
    position: int
    column: Column

    @property
    def given(self) -> str:
        return self.table.types[self.position]

    @property
    def raw(self) -> str:
        return f"c{self.position}"

    def value(self, convention: str | None) -> str:
        if self.table.delimiters and self.column.type == "VARCHAR":
            return spellings.tidy_text(self.raw)
        return spellings.read(self.raw, self.given, self.column.type, convention)

    def unreadable(self, convention: str | None) -> str:
        missing = spellings.is_missing(self.raw, self.given, self.column.type)
        return f"case when {missing} then false else ({self.value(convention)}) is null end"

    def any(self, condition: str) -> bool:
        return bool(self.database.rows(f"select 1 from {self.table.relation} where {condition} limit 1"))

    def fits(self, convention: str | None) -> bool:
        return not self.any(self.unreadable(convention))

    def conventions(self, source: Source) -> tuple[str | None, ...]:
        if self.given == "VARCHAR" and spellings.is_number(self.column.type):
            return (source.decimal_mark,) if source.decimal_mark else spellings.DECIMAL_MARKS
        if self.given == "VARCHAR" and spellings.is_moment(self.column.type):
            return (source.date_order,) if source.date_order else spellings.DATE_ORDERS
        return (None,)


@dataclass(frozen=True)
class Reading:
    cells: Cells
    fitting: tuple[str | None, ...]  # the conventions that read every value; two only if they disagree
    telling: bool = False  # the column rules the other convention out


def survey(cells: Cells, source: Source) -> Reading:
    conventions = cells.conventions(source)
    if cells.column.type == "VARCHAR" and cells.given != "BLOB":
        return Reading(cells, conventions)
    if len(conventions) == 1:
        return Reading(cells, tuple(filter(cells.fits, conventions)))
    if spellings.is_moment(cells.column.type):
        fitting = (None,) if cells.fits(None) else tuple(filter(cells.fits, conventions))
        return Reading(cells, fitting[:1] if len(fitting) == 2 and not cells.any(_two_ways(cells)) else fitting)
    # A mark is ruled out by how numbers are written, never by their type: 1,234 in an integer column may be a fault.
    as_double = _as_double(cells)
    if not cells.any(_two_ways(cells)):
        return Reading(cells, tuple(filter(cells.fits, conventions[:1])))
    marks = tuple(filter(as_double.fits, conventions))
    if len(marks) == 1 and cells != as_double and not cells.fits(marks[0]):
        return Reading(cells, ())
    return Reading(cells, marks, telling=len(marks) == 1)


def _as_double(cells: Cells) -> Cells:
    return Cells(cells.database, cells.table, cells.position, Column(cells.column.name, "DOUBLE"))


def _two_ways(cells: Cells) -> str:
    if spellings.is_moment(cells.column.type):
        return " <> ".join(f"({cells.value(order)})" for order in spellings.DATE_ORDERS)
    return f"contains({cells.raw}, '.') or contains({cells.raw}, ',')"


def choose(reading: Reading, others: list[Reading]) -> tuple[str | None, ...]:
    """Narrow a column of numbers that reads both ways by what the rest of the file shows."""
    cells = reading.cells
    marks = {other.fitting[0] for other in others if other.telling}
    if reading.telling and len(marks) > 1 and all(cells.any(f"contains({cells.raw}, '{sign}')") for sign in ".,"):
        return spellings.DECIMAL_MARKS  # one slip such as 218,3 among 217.586 must not turn the rest into thousands
    if reading.fitting != spellings.DECIMAL_MARKS:
        return reading.fitting
    if not marks and ";" not in cells.table.delimiters and not cells.any(f"contains({cells.raw}, ',')"):
        marks = {"point"}  # 1.234 is what it seems, outside the semicolon files of countries that write 1.234,5
    return tuple(filter(cells.fits, marks)) if len(marks) == 1 else reading.fitting


def settle(database: Database, source: Source, table: Table) -> list[str]:
    """SQL for each declared column, which loses nothing from any row."""
    readings = [survey(Cells(database, table, n, column), source) for n, column in enumerate(source.columns)]
    values = []
    for reading in readings:
        cells, fitting = reading.cells, choose(reading, readings)
        if not fitting:
            raise _misfit(cells, source)
        if len(fitting) > 1:
            raise _ambiguity(cells, source)
        values.append(cells.value(fitting[0]))
    return values


def _misfit(cells: Cells, source: Source) -> DataError:
    """Blame the values that the likeliest convention cannot read."""
    conventions = cells.conventions(source)
    judge = _as_double(cells) if conventions == spellings.DECIMAL_MARKS else cells

    def faults(convention: str | None) -> tuple[int, bool]:
        count = f"select count(*) from {cells.table.relation} where {judge.unreadable(convention)}"
        return cells.database.value(count), cells.fits(convention)

    convention = min(conventions, key=faults)
    place, value, count = _first_fault(cells, cells.unreadable(convention))
    kind, mend = _expectation(cells, convention)
    return DataError(f'{place}: {cells.column.name} is "{value}", which is not {kind}.\n{count} {mend}')


def _expectation(cells: Cells, convention: str | None) -> tuple[str, str]:
    type_ = cells.column.type
    mend = "Correct the file, or change the column's type in sources.sql."
    if spellings.is_moment(type_):
        kind = "a date" if type_ == "DATE" else "a date and time"
        if cells.given != "VARCHAR":
            return f"{kind} that {type_.lower()} holds exactly", mend
        order = (
            f" with the {convention}" if convention and cells.any(f"{cells.raw} similar to '\\d\\d?[-./]\\d.*'") else ""
        )
        if cells.any(f"{cells.raw} similar to '\\d\\d?[-./]\\d\\d?[-./]\\d\\d( .*)?'"):
            order = " with a four-digit year"
        example = "2024-01-31" if type_ == "DATE" else "2024-01-31 18:30:00, with at most six decimals"
        return kind + order, f"Write it like {example}."
    if spellings.is_integer(type_):
        return f"a whole number, with all its digits, that fits {type_.lower()}", mend
    if spellings.is_number(type_):
        kind = "a finite number" if type_ == "DOUBLE" else f"a number that {type_.lower()} holds exactly"
        return kind + (f" with a decimal {convention}" if convention else ""), mend
    return {"BOOLEAN": "true or false", "TIME": "a time of day"}.get(type_, f"a value of type {type_.lower()}"), mend


def _ambiguity(cells: Cells, source: Source) -> DataError:
    place, value, count = _first_fault(cells, _two_ways(cells))
    if spellings.is_moment(cells.column.type):
        doubt, header, options = "the day or the month first", "date order", spellings.DATE_ORDERS
    else:
        doubt, header, options = "a decimal mark or a thousands separator", "decimal mark", spellings.DECIMAL_MARKS
    return DataError(
        f'{place}: {cells.column.name} is "{value}", which is ambiguous: it may have {doubt}, and no row tells which.\n'
        f'{count} Put "-- {header}: {options[0]}" or "-- {header}: {options[1]}" above {source.name} in sources.sql.'
    )


def _first_fault(cells: Cells, condition: str) -> tuple[str, str, str]:
    """The place and value of the first row that meets a condition, and a sentence on how many do."""
    database, table = cells.database, cells.table
    first, count = database.rows(
        f"select min((file, place, {cells.raw}::varchar)), count(*) from {table.relation} where {condition}"
    )[0]
    rows = database.value(f"select count(*) from {table.relation}")
    return table.place(first[0], first[1]), excerpt(first[2]), share(count, rows)


def share(count: int, rows: int) -> str:
    return f"{count:,} of {rows:,} {'row' if rows == 1 else 'rows'} {'has' if count == 1 else 'have'} this problem."
