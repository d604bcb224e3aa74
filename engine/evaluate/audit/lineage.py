"""Which columns feed a column of a query, and whether they come from other rows.

Names are followed through the whole query without regard to scope. That can offer a column too many, which the data
then rules out; it only decides which step is named, never whether there is a leak.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from engine.task.parsing import syntax_tree, walk
from engine.task.queries import Query

Tree = dict[str, Any]
_INEQUALITIES = ("COMPARE_LESSTHAN", "COMPARE_GREATERTHAN", "COMPARE_BETWEEN")


@dataclass(frozen=True)
class Feed:
    column: str  # empty for what reads rows but no column, such as count(*)
    through: str | None  # what brings in other rows, if anything
    qualifier: str = ""


class Lineage:
    def __init__(self, query: Query, aggregates: set[str]) -> None:
        self._query, self._aggregates = query, set(aggregates)
        for macro in query.macros:
            if self._aggregates & set(macro.uses.functions):
                self._aggregates.add(macro.name)
        self._definitions: dict[str, list[Tree]] = defaultdict(list)
        self._wildcards: list[Tree] = []  # such as sum(columns('x_.*')), which keeps its columns' names
        self._nodes = [node for node, _ in walk(syntax_tree(query.text, query.file))]
        for node in self._nodes:
            for item in node.get("select_list", ()):
                self._define(item)
        self._subqueries = {
            entry["key"].lower(): entry["value"]
            for node in self._nodes
            for entry in node.get("cte_map", {}).get("map", [])
        }
        self.clocks: set[str] = set()  # columns that a join compares by size, as an asof join does
        self._far_aliases: set[str] = set()
        far_reads: Counter[str] = Counter()
        for node in self._nodes:
            if node.get("type") == "JOIN" and (compared := _compared_by_size(node)):
                self.clocks |= compared
                self._far_aliases.add((node["right"]["alias"] or node["right"].get("table_name", "")).lower())
                far_reads.update(self._tables_under(node["right"]))
        reads = Counter(node["table_name"].lower() for node in self._nodes if node.get("type") == "BASE_TABLE")
        self._far_tables = {name for name in far_reads if far_reads[name] >= reads[name]}

    def computes(self, column: str) -> bool:
        return self._own_name(column) in self._definitions

    def feeds(self, column: str) -> list[Feed]:
        return list(dict.fromkeys(self._follow(Feed(self._own_name(column), None), frozenset())))

    def is_far(self, feed: Feed, table: str) -> bool:
        """Whether the feed, read from `table`, crosses a join on an inequality."""
        return feed.qualifier in self._far_aliases or table.rpartition(".")[2] in self._far_tables

    @property
    def window_entities(self) -> set[str]:
        """The columns that windows are partitioned by."""
        return {name for node in self._nodes for part in node.get("partitions", ()) for name in _names(part)}

    def _own_name(self, column: str) -> str:
        suffixes = [name for name in self._definitions if self._query.joined and column.lower().endswith(f"_{name}")]
        return max(suffixes, key=len, default=column.lower())

    def _define(self, item: Tree) -> None:
        if item["alias"]:
            self._definitions[item["alias"].lower()].append(item)
        elif item["class"] != "STAR" and any(node.get("class") == "STAR" for node, _ in walk(item)):
            self._wildcards.append(item)
        for replaced in item.get("replace_list", ()):
            self._definitions[replaced["key"].lower()].append(replaced["value"])
        for renamed in item.get("rename_list", ()):
            original = {"class": "COLUMN_REF", "column_names": [renamed["key"]["column"]]}
            self._definitions[renamed["value"].lower()].append(original)

    def _follow(self, feed: Feed, seen: frozenset[str]) -> Iterator[Feed]:
        if feed.column in seen or feed.column not in self._definitions:
            mixing = (inner.through for item in self._wildcards for inner in self._reads(item, None) if inner.through)
            yield Feed(feed.column, feed.through or next(mixing, None), feed.qualifier)
            return
        for expression in self._definitions[feed.column]:
            for inner in self._reads(expression, feed.through):
                qualifier = feed.qualifier if feed.qualifier in self._far_aliases else inner.qualifier
                yield from self._follow(Feed(inner.column, inner.through, qualifier), seen | {feed.column})

    def _reads(self, node: Any, through: str | None) -> Iterator[Feed]:
        if isinstance(node, dict):
            if node.get("class") == "COLUMN_REF":
                *qualifiers, name = (part.lower() for part in node["column_names"])
                yield Feed(name, through, qualifiers[-1] if qualifiers else "")
                return
            if node.get("class") in ("WINDOW", "SUBQUERY"):
                through = through or node["class"].lower()
                yield Feed("", through)
            elif node.get("function_name", "").lower() in self._aggregates:
                through = through or "aggregate"
                yield Feed("", through)
            node = list(node.values())
        for child in node if isinstance(node, list) else ():
            yield from self._reads(child, through)

    def _tables_under(self, reference: Tree) -> set[str]:
        found: set[str] = set()
        pending = [reference]
        while pending:
            names = {node["table_name"].lower() for node, _ in walk(pending.pop()) if node.get("type") == "BASE_TABLE"}
            pending += [self._subqueries[name] for name in names - found if name in self._subqueries]
            found |= names
        return found


def _names(expression: Tree) -> set[str]:
    return {node["column_names"][-1].lower() for node, _ in walk(expression) if node.get("class") == "COLUMN_REF"}


def _compared_by_size(join: Tree) -> set[str]:
    if join["ref_type"] == "ASOF" and join["using_columns"]:
        return {join["using_columns"][-1].lower()}
    tests = [node for node, _ in walk(join.get("condition", {})) if str(node.get("type")).startswith(_INEQUALITIES)]
    return {name for test in tests for name in _names(test)}
