"""Stand-ins for sources, with rows deleted or outcomes scrambled."""

import re
from collections.abc import Iterable, Sequence

from engine.evaluate.audit.probing import Bench
from engine.learners.specs import matching
from engine.sql import identifier, identifiers, literal
from engine.task.declarations import Declaration

INSTANT = re.compile(r"DATE|TIMESTAMP[\w ]*")
NUMBER = re.compile(r"U?(TINY|SMALL|BIG)INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL\(\d+,\d+\)")
_DRAWS = 6  # values of a column to choose from, besides its smallest and largest


def row_hash(columns: Iterable[str], salt: str) -> str:
    return f"hash(hash({identifiers(columns)}, {literal(salt)}))"


def among(columns: Sequence[str], query: str) -> str:
    """The condition that a row's `columns` are a row of `query`."""
    return f"coalesce(({identifiers(columns)}) in ({query}), false)"


def equal_to(row: dict[str, str | None]) -> str:
    """The condition that columns have these values, which are given as text."""
    tests = (f"{identifier(name)}::varchar is not distinct from {literal(value)}" for name, value in row.items())
    return " and ".join(tests) or "true"


class Tamperer:
    """Writes the stand-ins of one source."""

    def __init__(self, bench: Bench, name: str) -> None:
        self._bench, self.name, self.node = bench, name, bench.graph.table(name)
        self.declared: Declaration = bench.task.sources[name]
        self.columns, self.key = bench.columns(self.node), bench.key(self.node)
        self._pools: dict[str, list[str | None]] = {}

    @property
    def outcomes(self) -> list[str]:
        return matching(self.columns, self.declared.outcomes)

    def hashed(self, salt: str) -> str:
        return row_hash(self.key or self.columns, salt)

    def stand_in(self, kept: str = "true", scrambled: str | None = None, cut: str | None = None) -> str:
        """The rows that meet `kept`, in which every outcome is another value where `scrambled` holds."""
        changes = ", ".join(
            f"case when {scrambled} then {self._other_value(name, cut)} else {identifier(name)} end"
            f" as {identifier(name)}"
            for name in (self.outcomes if scrambled else ())
        )
        return f"select *{f' replace ({changes})' if changes else ''} from {identifier(self.name)} where {kept}"

    def _other_value(self, name: str, cut: str | None) -> str:
        """One of the column's own values where it has several, so that steps meet nothing that they could not."""
        column, kind, draw = identifier(name), self.columns[name], self.hashed(name)
        pool = [f"{literal(value)}::{kind}" for value in self._pool(name)]
        # An outcome that moved to an earlier time would look known, and honest features would be right to use it.
        if INSTANT.fullmatch(kind):
            latest = f"greatest({pool[0]}, try_cast({cut or 'null'} as {kind}), '1970-01-01'::{kind})"
            return f"(coalesce({column}, {latest}) + to_days(1 + ({draw} % 30)::integer))::{kind}"
        if NUMBER.fullmatch(kind) and re.search(
            rf"(?i)(?<!\w){re.escape(name)}(?!\w)", self.declared.outcomes_known_at or ""
        ):
            return f"coalesce(try_cast({column}::double + 1 + {draw} % 30 as {kind}), {column})"
        if len(pool) == 1:
            pool.append(_unlike(pool[0], kind))
        choices = f"[{', '.join(pool)}]"
        first, second = (f"{choices}[1 + (({draw} >> 8) + {step})::bigint % {len(pool)}]" for step in (0, 1))
        return f"case when {first} is distinct from {column} then {first} else {second} end"

    def _pool(self, name: str) -> list[str | None]:
        """Some distinct values of the column as text: the largest first, and null if it has any."""
        if not self._pools:
            selects = []
            for column in map(identifier, self.outcomes):
                drawn = (f"arg_min({column}, hash(hash({column}, {index})))" for index in range(_DRAWS))
                values = ", ".join(f"{value}::varchar" for value in (f"max({column})", f"min({column})", *drawn))
                selects.append(f"[{values}, if(count(*) > count({column}), null, max({column})::varchar)]")
            found = self._bench.rows(f"select {', '.join(selects)} from {self._bench.sql(self.node)}")[0]
            self._pools = {name: list(dict.fromkeys(values)) for name, values in zip(self.outcomes, found, strict=True)}
        return self._pools[name]


def _unlike(value: str, kind: str) -> str:
    """A second value for a column that has only one."""
    if kind == "BOOLEAN":
        return f"coalesce(not {value}, true)"
    if kind == "VARCHAR":
        return f"concat({value}, '?')"
    return f"(coalesce({value}, 0) = 0)::integer::{kind}" if NUMBER.fullmatch(kind) else f"null::{kind}"
