"""What DuckDB's query plan says about a step before it runs."""

import json
from collections.abc import Iterator
from typing import Any

from engine.database import Database

Plan = dict[str, Any]
_LOOPS = {
    "CROSS_PRODUCT": "a cross join",
    "NESTED_LOOP_JOIN": "a nested-loop join",
    "BLOCKWISE_NL_JOIN": "a nested-loop join",
    "PIECEWISE_MERGE_JOIN": "a join with no equality",
}
_TOO_MANY_PAIRS = 10**9


def explain(database: Database, query: str) -> Plan:
    return json.loads(database.rows(f"explain (format json) {query}")[0][1])[0]


def filters_on_table(database: Database, query: str) -> list[set[str]]:
    """The filters that reach each scan of a table in the database itself, whatever rows it holds."""
    # The first would answer from the table's statistics, and the others would scan it again by row number.
    optimizers = "statistics_propagation, late_materialization, top_n_window_elimination, window_self_join"
    database.run(f"set disabled_optimizers = '{optimizers}'")
    try:
        scans = [scan for scan in _operators(explain(database, query)) if scan["name"].strip() == "SEQ_SCAN"]
    finally:
        database.run("reset disabled_optimizers")
    found = [scan["extra_info"].get("Filters", []) for scan in scans]
    return [{filters} if isinstance(filters, str) else set(filters) for filters in found]


def _operators(plan: Plan) -> Iterator[Plan]:
    yield plan
    for child in plan["children"]:
        yield from _operators(child)


def _estimated_rows(plan: Plan) -> int:
    if plan["name"].strip() in ("UNGROUPED_AGGREGATE", "DUMMY_SCAN"):
        return 1
    estimate = int(plan["extra_info"].get("Estimated Cardinality", 0))
    return estimate or max(map(_estimated_rows, plan["children"]), default=1)


def slow_join(plan: Plan) -> str | None:
    """A warning, when a join would compare every row of one large input with every row of another."""
    for operator in _operators(plan):
        if kind := _LOOPS.get(operator["name"].strip()):
            left, right = (_estimated_rows(child) for child in operator["children"])
            if left * right > _TOO_MANY_PAIRS and min(left, right) > 500:
                return (
                    f"{kind} of about {left:,} by {right:,} rows may take very long. Join on an equality between"
                    " plain columns (compute them first, and split an `or` into a union),"
                    " or use `asof join` or a window."
                )
    return None


def scan_filters(plan: Plan) -> list[str]:
    return [
        str(operator["extra_info"].get("Filters")) for operator in _operators(plan) if "PARQUET" in operator["name"]
    ]
