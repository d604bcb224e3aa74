"""Divide a step by ranges of its `partition by` column."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

from engine.database import Database
from engine.run.tables import Table
from engine.sql import exact_paths, identifier, literal
from engine.workspace import Workspace

_SAMPLED_A_PIECE = 1000


@dataclass(frozen=True)
class Slice:
    """A range of a column, or its nulls. Bounds are SQL values, and an absent one is open."""

    column: str
    kind: str
    low: str | None = None
    high: str | None = None
    nulls: bool = False

    @property
    def condition(self) -> str:
        column = identifier(self.column)
        bounds = [f"{column} {sign} {bound}" for sign, bound in ((">=", self.low), ("<", self.high)) if bound]
        return f"{column} is null" if self.nulls else " and ".join(bounds) or "true"

    def divided(self, database: Database, guide: Table, pieces: int) -> list["Slice"]:
        """Slices that cover this one exactly and hold about equal shares of `guide`; none if it has one value."""
        column = identifier(self.column)
        if self.nulls:
            return []
        is_whole = self.low is None and self.high is None
        values = f"select {column} as bound from ({guide.sql}) where {self.condition} and {column} is not null"
        rows = guide.rows if is_whole else database.value(f"select count(*) from ({values})")
        step = max(1, rows // (pieces * _SAMPLED_A_PIECE)) | 1  # odd, so as not to fall in with a pattern of the rows
        values = f"select bound from ({values}) qualify row_number() over () % {step} = 0"
        shares = literal([piece / pieces for piece in range(1, pieces)])
        # A value that fills several shares gets a slice of its own, so the value after it is a bound too.
        bounds = database.rows(f"""
            with sampled as materialized ({values}),
            quantiles as (select unnest(quantile_disc(bound, {shares})) as bound from sampled),
            heavy as (select bound from quantiles group by bound having count(*) > 1),
            bounds as (
                select bound from quantiles
                union select min(sampled.bound) from heavy join sampled on sampled.bound > heavy.bound
                group by heavy.bound
            )
            select bound::varchar from bounds where bound > (select min(bound) from sampled) order by bound
        """)
        if not bounds:
            return []
        edges = [self.low, *(f"{literal(bound)}::{self.kind}" for (bound,) in bounds), self.high]
        ranges = [replace(self, low=low, high=high) for low, high in pairwise(edges)]
        return [*ranges, replace(self, nulls=True)] if is_whole else ranges


def share_scanned(database: Database, table: Table, piece: Slice) -> float:
    """The share of a table's rows that lie in row groups which a slice cannot skip."""
    kind = piece.kind
    skippable = (
        f"try_cast(stats_max_value as {kind}) < {piece.low} or try_cast(stats_min_value as {kind}) >= {piece.high}"
    )
    return database.value(
        f"select 1 - coalesce(sum(row_group_num_rows) filter ({skippable}), 0) / {table.rows}"
        f" from parquet_metadata({exact_paths(part.path for part in table.parts)})"
        f" where path_in_schema = {literal(piece.column)}"
    )


@dataclass(frozen=True)
class SortedRun:
    """Sort one chunk into short row groups, so that a slice reads only its own and skips the rest."""

    chunk: Table
    column: str
    slices: int

    def __call__(self, workspace: Workspace, folder: Path) -> dict[Path, int]:
        path, group_rows = folder / "run.parquet", self.chunk.rows // (2 * self.slices)
        query = f"select * from ({self.chunk.sql}) order by {identifier(self.column)}"
        return {path: workspace.database.write(query, path, len(self.chunk.columns), group_rows)}

    def split(self, database: Database) -> list["SortedRun"]:
        """Long texts make a chunk far larger than its rows suggest."""
        chunks = list(self.chunk.chunks(max(2048, self.chunk.rows // 4)))
        return [replace(self, chunk=chunk) for chunk in chunks] if len(chunks) > 1 else []
