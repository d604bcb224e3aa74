"""Cut a step in two: the sorted rows that its windows read, and the rest, which reads their results."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache

import duckdb

from engine.database import Database
from engine.files import digest
from engine.run.binding import no_rows
from engine.run.sliding.windows import CannotSlide, Edge, Frame, Timeline, Window, aggregate_of, looks_back, unit_of
from engine.run.tables import create_view
from engine.sql import identifier, identifiers
from engine.task.parsing import Tree, meaning, syntax_tree, text_of, walk

SLID = "__slid"  # the table in which the rest of the step finds the results
_FEWEST_WINDOWS = 3  # fewer do not repay the trip through Arrow
_INTEGER = r"(TINY|SMALL|BIG)INT|INTEGER|U(TINY|SMALL)INT|UINTEGER"
_NARROW = r"U?TINYINT|SMALLINT|DECIMAL\([1-4],\d\)"  # DuckDB rounds their means in another way
_FLOAT = r"FLOAT|DOUBLE"
_TIME = r"DATE|TIMESTAMP|TIMESTAMP WITH TIME ZONE"
_COMPARABLE = rf"{_INTEGER}|{_TIME}|UBIGINT|BOOLEAN|VARCHAR|UUID|DECIMAL\(\d+,\d+\)"  # Arrow and DuckDB agree on ties
_PORTABLE = rf"{_COMPARABLE}|{_FLOAT}|HUGEINT|TIME"  # these come back from Arrow as they went
_ORDERS = {"ASCENDING": "asc", "DESCENDING": "desc", "NULLS FIRST": "nulls first", "NULLS LAST": "nulls last"}


@dataclass(frozen=True)
class Sliding:
    rows: str  # the query for the windows' rows, unsorted
    order: str
    timeline: Timeline
    columns: dict[str, str]  # of SLID, with their types
    rest: str

    def relation(self, table: str) -> str:
        """`table`, which holds the results as Arrow gave them, in the types that the rest expects."""
        casts = (f"{identifier(name)}::{kind} as {identifier(name)}" for name, kind in self.columns.items())
        return f"select {', '.join(casts)} from {table}"


@cache
def may_slide(text: str) -> bool:
    return sum(looks_back(node) for node, _ in walk(syntax_tree(text))) >= _FEWEST_WINDOWS


def plan_sliding(database: Database, text: str, macros: tuple[str, ...]) -> Sliding | None:
    """`database` must hold the step's inputs, macros and parameters."""
    if any(re.search(r"(?i)\b(collate|recursive)\b", code) for code in (text, *macros)):
        return None
    with suppress(CannotSlide, duckdb.BinderException, duckdb.CatalogException):  # a half may lack a name that it reads
        sliding = _Cut(database, syntax_tree(text)).made()
        database.run(create_view(SLID, no_rows(sliding.columns)))
        if [*database.columns(sliding.rest).items()] == [*database.columns(text).items()]:
            return sliding
    return None


def _is(pattern: str, kind: str) -> bool:
    return bool(re.fullmatch(pattern, kind))


def _own_nodes(select: Tree) -> list[Tree]:
    """What a select evaluates on the rows that pass its `where`."""
    return [node for node, _ in walk([select["select_list"], select.get("qualify"), select["modifiers"]])]


def _reference(name: str) -> Tree:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": [name]}


def _folded(name: str) -> str:
    """DuckDB ignores the case of ASCII letters only."""
    return name.encode().lower().decode()


class _Cut:
    """Takes the windows out of one select of `tree`, which it changes."""

    def __init__(self, database: Database, tree: Tree) -> None:
        self._database, self._tree = database, tree
        tables = tree["cte_map"]["map"]
        selects = [*(table["value"]["query"]["node"] for table in tables), tree]
        found = [_windows_of(select) if select is tree or not select["cte_map"]["map"] else [] for select in selects]
        chosen = max(range(len(selects)), key=lambda index: len(found[index]))
        self._select, self._windows, self._earlier = selects[chosen], found[chosen], tables[:chosen]
        source = self._select.get("from_table", {})
        self._table: str = source.get("alias") or source.get("table_name", "")  # empty for a join
        self._spelling: dict[str, str] = {}  # the columns of its rows, by their names in lower case
        self._inputs: dict[str, Tree] = {}  # expressions over the select's rows
        self._derived: dict[str, str] = {}  # each with its name, in the types that numpy takes

    def made(self) -> Sliding:
        reads = Counter(node["table_name"].lower() for node, _ in walk(self._tree) if node.get("type") == "BASE_TABLE")
        # A table that both halves read would be computed twice, and might break ties differently each time.
        if len(self._windows) < _FEWEST_WINDOWS or any(reads[table["key"].lower()] > 1 for table in self._earlier):
            raise CannotSlide
        everything = self._database.columns(self._over_rows(syntax_tree("select *")["select_list"]))
        self._spelling = {_folded(name): name for name in everything}
        self._require_no_aliases(self._select.get("where_clause"))
        longest = max(self._windows, key=lambda window: len(window["orders"]))
        ordering, partitions = longest["orders"], tuple(map(self._input, longest["partitions"]))
        orders = tuple(self._input(order["expression"]) for order in ordering)
        kinds = self._kinds([*partitions, *orders])
        if not all(_is(_COMPARABLE, kind) for kind in kinds):
            raise CannotSlide
        ascends = bool(orders) and ordering[0]["type"] != "DESCENDING"
        windows, results = self._take_windows(kinds[len(partitions)] if ascends else "")
        carried = self._carry(results)

        axis = None
        if any("range" in (window.frame.start.unit, window.frame.end.unit) for window in windows.values()):
            form = "epoch_us({})" if _is(_TIME, kinds[len(partitions)]) else "{}::bigint"
            axis = self._derive(form.format(identifier(orders[0])))
        columns = [identifiers(dict.fromkeys([*carried, *partitions, *orders]))]
        columns += [f"{expression} as {name}" for expression, name in self._derived.items()]
        rows = f"select {', '.join(columns)} from ({self._over_rows(self._named(self._inputs))})"
        directions = (
            f"{identifier(name)} {_ORDERS.get(order['type'], '')} {_ORDERS.get(order['null_order'], '')}"
            for name, order in zip(orders, ordering, strict=True)
        )
        self._select.pop("where_clause", None)
        self._select["from_table"] = syntax_tree(f"from {SLID}")["from_table"] | {"alias": self._table}
        timeline = Timeline(partitions, orders, axis, tuple(carried), windows)
        order = ", ".join([identifiers(partitions), *directions])
        return Sliding(rows, order, timeline, carried | results, _text(self._tree))

    def _take_windows(self, order_kind: str) -> tuple[dict[str, Window], dict[str, str]]:
        """Put a column in the place of each window that can slide. Returns them, and the types of their results."""
        windows, results = {}, {}
        for index, node in enumerate(self._windows):
            with suppress(CannotSlide):
                start, end = (self._edge(node, side, order_kind) for side in ("start", "end"))
                frame = Frame(start, end, len(node["orders"]), node["exclude_clause"] == "GROUP")
                name = f"__window_{index}"
                value, results[name] = self._value(node)
                windows[name] = Window(aggregate_of(node), value, frame)
                reference = _reference(name) | {"alias": node["alias"]}
                node.clear()
                node.update(reference)
        if len(windows) < _FEWEST_WINDOWS:
            raise CannotSlide
        return windows, results

    def _edge(self, node: Tree, side: str, order_kind: str) -> Edge:
        unit, offset = unit_of(node, side), node.get(f"{side}_expr")
        if offset is None:
            return Edge(unit, 0)
        constant = f"({_text(syntax_tree('select 1') | {'select_list': [offset]})})"
        kind, back = self._database.rows(f"select typeof({constant}), {constant}")[0]
        if unit == "range" and _is(_TIME, order_kind) and isinstance(back, timedelta):
            months = self._database.value(f"select 12 * year({constant}) + month({constant})")
            back = None if months else back // timedelta(microseconds=1)
        elif not _is(_INTEGER, kind) or (unit == "range" and not _is(_INTEGER, order_kind)):
            back = None
        if back is None or not 0 <= back < 2**61:
            raise CannotSlide
        return Edge(unit, back)

    def _value(self, node: Tree) -> tuple[str | None, str]:
        """The column that a window reads, and the type of its result."""
        value, result = None, "BIGINT"
        if node["children"]:
            name = self._input(node["children"][0])
            form, result = _reading(aggregate_of(node), self._kinds([name])[0])
            value = form.format(identifier(name))
        if condition := node.get("filter_expr"):
            value = f"case when {identifier(self._input(condition))} then {value or 'true'} end"
        return self._derive(value) if value else None, result

    def _carry(self, results: dict[str, str]) -> dict[str, str]:
        """The columns that the select still reads, with their types."""
        nodes = _own_nodes(self._select)
        read = [self._column(node) for node in nodes if node.get("class") == "COLUMN_REF"]
        for star in (node for node in nodes if node.get("class") == "STAR"):
            star["exclude_list"] += results
            read = list(self._spelling.values())
        carried = [self._input(_reference(name)) for name in dict.fromkeys(read) if name]
        kinds = self._kinds(carried) if carried else []
        if not all(_is(_PORTABLE, kind) for kind in kinds):
            raise CannotSlide
        return dict(zip(carried, kinds, strict=True))

    def _column(self, reference: Tree) -> str | None:
        """The column of the select's rows that a name starts with, if any."""
        first, *rest = map(_folded, reference["column_names"])
        if first != _folded(self._table) or (first in self._spelling and not rest):
            return self._spelling.get(first)
        if not rest or first in self._spelling:  # a whole row, or perhaps a struct's field
            raise CannotSlide
        return self._spelling.get(rest[0])

    def _require_no_aliases(self, expression: Tree | None) -> None:
        """Away from the select list, one of its aliases would be unknown, or worse, mean a constant such as `user`."""
        aliases = {_folded(item["alias"]) for item in self._select["select_list"]} - set(self._spelling)
        if any(_folded(name) in aliases for node, _ in walk(expression or {}) for name in node.get("column_names", ())):
            raise CannotSlide

    def _input(self, expression: Tree) -> str:
        """The name under which an expression over the select's rows is computed."""
        self._require_no_aliases(expression)
        if any(node.get("class") == "STAR" for node, _ in walk(expression)):
            raise CannotSlide
        expression = expression | {"alias": ""}
        *table, _ = map(_folded, expression.get("column_names", [""]))
        is_plain = expression["class"] == "COLUMN_REF" and table in ([], [_folded(self._table)])
        name = (is_plain and self._column(expression)) or f"__input_{digest(meaning(expression))}"
        self._inputs[name] = expression
        return name

    def _derive(self, expression: str) -> str:
        return self._derived.setdefault(expression, f"__value_{len(self._derived)}")

    def _kinds(self, names: list[str]) -> list[str]:
        kinds = self._database.columns(self._over_rows(self._named({name: self._inputs[name] for name in names})))
        return [kinds[name] for name in names]

    @staticmethod
    def _named(expressions: dict[str, Tree]) -> list[Tree]:
        return [expression | {"alias": name} for name, expression in expressions.items()]

    def _over_rows(self, items: list[Tree]) -> str:
        """A query for `items` over the rows that the select's windows see."""
        select = {name: value for name, value in self._select.items() if name != "qualify"}
        return _text(select | {"select_list": items, "modifiers": [], "cte_map": {"map": self._earlier}})


def _reading(aggregate: str, kind: str) -> tuple[str, str]:
    """How numpy gets an aggregate's values of this type, and the type that DuckDB would give the result."""
    if _is(_FLOAT, kind):
        form, total = "{}::double", "DOUBLE"
    elif aggregate == "avg" and _is(_NARROW, kind):
        raise CannotSlide
    elif _is(_INTEGER, kind) or (kind, aggregate) == ("BOOLEAN", "sum"):
        form, total = "{}::bigint", "HUGEINT"
    elif decimal := re.fullmatch(r"DECIMAL\((?:\d|1[0-8]),(\d+)\)", kind):
        form, total = f"{{}}::decimal(18, {decimal[1]})", f"DECIMAL(38,{decimal[1]})"
    elif aggregate == "sum" and (wide := re.fullmatch(r"HUGEINT|DECIMAL\(\d+,(\d+)\)", kind)):
        total = f"DECIMAL(38,{wide[1]})" if wide[1] else kind
        form = f"{{}}::{total}"
    elif aggregate == "count":
        form, total = "case when {} is not null then true end", ""
    elif aggregate in ("min", "max") and _is(_TIME, kind):
        form, total = "{}", ""
    else:
        raise CannotSlide
    return form, {"count": "BIGINT", "sum": total, "avg": "DOUBLE"}.get(aggregate, kind)


def _windows_of(select: Tree) -> list[Tree]:
    """The most windows of a select that one order of its rows can serve."""
    if select["type"] != "SELECT_NODE" or select["aggregate_handling"] != "STANDARD_HANDLING":
        return []
    nodes = _own_nodes(select)
    is_grouped = select["group_sets"] or select.get("having")
    picks_columns = any(node.get("class") == "STAR" and node.get("expr") for node in nodes)
    if is_grouped or picks_columns or any(node.get("class") in ("SUBQUERY", "POSITIONAL_REFERENCE") for node in nodes):
        return []
    unnamed = [item for item in select["select_list"] if not item["alias"]]
    if any(looks_back(node) for node, _ in walk(unnamed)):  # such a column is named after its text, which would change
        return []
    windows = list(filter(looks_back, nodes))
    keys = [[meaning(window["partitions"]), *map(meaning, window["orders"])] for window in windows]
    served = ([window for window, key in zip(windows, keys, strict=True) if key == sort[: len(key)]] for sort in keys)
    return max(served, key=len, default=[])


def _text(tree: Tree) -> str:
    if (text := text_of(tree)) is None:
        raise CannotSlide
    return text
