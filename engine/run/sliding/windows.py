"""The windows that can slide, read from a syntax tree."""

from dataclasses import dataclass
from typing import Literal

from engine.task.parsing import Tree

_AGGREGATES = {"count": "count", "count_star": "count", "sum": "sum", "avg": "avg", "min": "min", "max": "max"}
_UNITS: dict[str, Literal["all", "rows", "groups", "range"]] = {
    "UNBOUNDED_PRECEDING": "all",
    "CURRENT_ROW_ROWS": "rows",
    "CURRENT_ROW_GROUPS": "groups",
    "CURRENT_ROW_RANGE": "groups",
    "EXPR_PRECEDING_ROWS": "rows",
    "EXPR_PRECEDING_GROUPS": "groups",
    "EXPR_PRECEDING_RANGE": "range",
}


class CannotSlide(Exception):
    """DuckDB must run these windows itself."""


@dataclass(frozen=True)
class Edge:
    """One end of a frame. A range over times goes back by microseconds."""

    unit: Literal["all", "rows", "groups", "range"]
    back: int


@dataclass(frozen=True)
class Frame:
    start: Edge
    end: Edge
    depth: int  # how many of the timeline's order columns it is ordered by
    excludes_group: bool


@dataclass(frozen=True)
class Window:
    aggregate: str
    value: str | None  # the column that it reads
    frame: Frame


@dataclass(frozen=True)
class Timeline:
    """What to compute from sorted rows. Every name is a column of theirs."""

    partitions: tuple[str, ...]
    orders: tuple[str, ...]
    axis: str | None  # the first order column as an integer, when a range needs it
    carried: tuple[str, ...]  # what the rest of the step reads
    windows: dict[str, Window]  # by the name of the result


def looks_back(node: Tree) -> bool:
    """Whether this is a plain aggregate over a frame that ends no later than the row and its ties."""
    return (
        node.get("type") == "WINDOW_AGGREGATE"
        and node["function_name"].lower() in _AGGREGATES
        and bool(node["partitions"])
        and len(node["children"]) <= 1
        and node["start"] in _UNITS
        and node["end"] in _UNITS
        and node["exclude_clause"] in ("NO_OTHER", "GROUP")
        and not any(node[option] for option in ("distinct", "arg_orders", "ignore_nulls", "schema", "catalog"))
    )


def aggregate_of(node: Tree) -> str:
    return _AGGREGATES[node["function_name"].lower()]


def unit_of(node: Tree, side: str) -> Literal["all", "rows", "groups", "range"]:
    return _UNITS[node[side]]
