"""Compare a table with its twin from a probe, in SQL."""

from collections.abc import Sequence
from dataclasses import dataclass

from engine.evaluate.audit.findings import Example
from engine.evaluate.audit.probing import Bench
from engine.evaluate.audit.views import View
from engine.sql import identifier, identifiers, literal
from engine.task.graph import Node

# A float sum moves with the order of its terms, by this share of their size at most.
_TOLERANCE = {"DOUBLE": 1e-9, "FLOAT": 1e-6}
_COLUMNS_A_PASS = 40
_EXAMPLES = 3


@dataclass(frozen=True)
class Comparison:
    view: View
    probed: Node
    rows: str  # the condition on the rows that must not change
    compared: int
    in_focus: int
    changed: dict[str, int]  # how many rows, for each column that did


def compare(
    bench: Bench, view: View, probed: Node, rows: str = "true", focus: str = "true", columns: Sequence[str] = ()
) -> Comparison:
    """Compare the features, or else `columns`, of the rows that meet `rows` in both tables."""
    columns = columns or view.features
    # Nearly every probe changes nothing, and one hash a row shows that without holding a wide table.
    digests = f"hash({identifiers(columns)}) as audit_hash, {focus} as audit_focus"
    compared, in_focus, differing = bench.rows(
        "select count(*), count(*) filter (before.audit_focus), count(*) filter (before.audit_hash <> after.audit_hash)"
        f" from {_pairs(bench, view, probed, rows, digests)}"
    )[0]
    changed: dict[str, int] = {}
    for start in range(0, len(columns) if differing else 0, _COLUMNS_A_PASS):
        names = columns[start : start + _COLUMNS_A_PASS]
        counts = ", ".join(f"count(*) filter ({test})" for test in _differences(bench, view, names))
        found = bench.rows(f"select {counts} from {_pairs(bench, view, probed, rows, _others(view, names))}")[0]
        changed |= {name: count for name, count in zip(names, found, strict=True) if count}
    return Comparison(view, probed, rows, compared, in_focus, changed)


def examples(bench: Bench, comparison: Comparison, name: str, shown: Sequence[str] = ()) -> list[Example]:
    """The first rows in which a column changed, by their identity; or, named by `shown`, those that changed most."""
    view, column = comparison.view, identifier(name)
    change = f"abs(try_cast(before.{column} as double) - try_cast(after.{column} as double)) desc nulls first, "
    priority, shown = change * bool(shown), shown or view.identity
    names = [f"before.{identifier(part)}" for part in shown]
    found = bench.rows(
        f"select before.{column}::varchar, after.{column}::varchar, {', '.join(f'{part}::varchar' for part in names)}"
        f" from {_pairs(bench, view, comparison.probed, comparison.rows, _others(view, [name, *shown]))}"
        f" where {_differences(bench, view, [name])[0]} order by {priority}{', '.join(names)} limit {_EXAMPLES}"
    )
    return [Example(dict(zip(shown, row, strict=True)), before, after) for before, after, *row in found]


def _others(view: View, names: Sequence[str]) -> str:
    return identifiers(name for name in dict.fromkeys(names) if name not in view.identity)


def _pairs(bench: Bench, view: View, probed: Node, rows: str, selected: str) -> str:
    selected = ", ".join(filter(None, [identifiers(view.identity), selected]))
    before, after = (f"(select {selected} from {bench.sql(node)} where {rows})" for node in (view.node, probed))
    same = (f"before.{name} is not distinct from after.{name}" for name in map(identifier, view.identity))
    return f"{before} as before join {after} as after on {' and '.join(same)}"


def _differences(bench: Bench, view: View, names: Sequence[str]) -> list[str]:
    """For each column, the condition that it changed by more than rounding explains."""
    floats = [name for name in names if view.columns[name] in _TOLERANCE]
    sizes = ", ".join(f"avg(abs({name})) filter (abs({name}) < 1e290)" for name in map(identifier, floats))
    typical = (
        dict(zip(floats, bench.rows(f"select {sizes} from {bench.sql(view.node)}")[0], strict=True)) if floats else {}
    )
    tests = []
    for name in names:
        before, after = f"before.{identifier(name)}", f"after.{identifier(name)}"
        tests.append(f"{before} is distinct from {after}")
        if name in typical:
            allowed = f"{_TOLERANCE[view.columns[name]]} * greatest(abs({before}), {literal(typical[name])})"
            is_close = f"isfinite({before}) and abs({before}::double - {after}) <= {allowed}"
            tests[-1] += f" and not coalesce({is_close}, false)"
    return tests
