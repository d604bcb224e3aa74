"""Which column plays which part: as the options say, or as the data leaves no doubt."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from engine.errors import UsageError, suggest
from engine.starters.inputs import Input

ENTITY_WORDS = "user|customer|cust|client|account|member|subscriber|visitor|player|patient|entity"


class Place(NamedTuple):
    table: Input
    column: str

    def __str__(self) -> str:
        return f"{self.table.name}.{self.column}"


def places(tables: Sequence[Input]) -> list[Place]:
    return [Place(table, column) for table in tables for column in table.types]


def named_like(candidates: Sequence[Place], words: str) -> list[Place]:
    """The columns named by one of `words`, such as "user|customer", alone or as an id."""
    pattern = rf"(?i)({words})([\W_]*(id|key|uuid|no|number|code))?"
    return [place for place in candidates if re.fullmatch(pattern, place.column)]


@dataclass
class Request:
    """The options that were given, and a record of what was made of them."""

    options: dict[str, str]
    choices: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def given(self, option: str, tables: Sequence[Input]) -> list[Place] | None:
        """The columns that an option can mean, as COLUMN or TABLE.COLUMN; None if it was not given."""
        if option not in self.options:
            return None
        wanted, known = self.options[option].strip().lower(), places(tables)
        if found := [place for place in known if wanted in (place.column.lower(), str(place).lower())]:
            return found
        names, hint = " or ".join(table.name for table in tables), suggest(wanted, {place.column for place in known})
        raise UsageError(f'{_flag(option)}: there is no column "{self.options[option]}" in {names}. {hint}')

    def settle(self, option: str, meaning: str, found: Sequence[Place], others: Sequence[Place] = ()) -> Place:
        """The only one of `found`. Otherwise an error that lists them, or `others` when there are none."""
        if len(found) != 1:
            listed = found or others
            one_table = len({place.table for place in listed}) == 1
            names = [place.column if one_table else str(place) for place in listed]
            choices = f"{', '.join(names[:20])}{', ...' * (len(names) > 20)}"
            raise UsageError(f"Which column is {meaning}? Give {_flag(option)} with one of: {choices}.")
        if not found[0].column.isprintable() or "*" in found[0].column:
            raise UsageError(f"{_flag(option)}: the name {found[0].column!r} holds a * or a line break. Rename it.")
        table, column = found[0]
        if option in ("entity", "item", "key") and table.types[column] == "DOUBLE":
            table.load(table.types | {column: "BIGINT"})  # which refuses ids that a spreadsheet has shortened
        self.record(option, str(found[0]))
        found[0].table.exact.add(found[0].column)
        return found[0]

    def optional(self, option: str, meaning: str, table: Input) -> str | None:
        found = self.given(option, [table])
        return self.settle(option, meaning, found).column if found else None

    def record(self, option: str, value: str) -> None:
        self.choices[option.replace("_", "-")] = value if option in self.options else f"{value} (inferred)"

    def horizon(self, default: int) -> int:
        """In days."""
        text = self.options.get("horizon", str(default))
        found = re.fullmatch(r"(?i)\s*([1-9]\d{0,4})\s*(?:d|days?|(w|weeks?))?\s*", text)
        if not found:
            raise UsageError(f'--horizon is "{text}". Give whole days or weeks, such as 30, 30d or 4w.')
        days = int(found[1]) * (7 if found[2] else 1)
        self.record("horizon", f"{days} day{'s' * (days > 1)}")
        return days


def require_different(**columns: str | None) -> None:
    seen: dict[str, str] = {}
    for option, column in columns.items():
        if column and seen.setdefault(column, option) != option:
            raise UsageError(f"{_flag(seen[column])} and {_flag(option)} are both {column}. Give two columns.")


def _flag(option: str) -> str:
    return f"--{option.replace('_', '-')}"
