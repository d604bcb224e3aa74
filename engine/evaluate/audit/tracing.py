"""Follow a changed feature back through the real and the probed tables, to the step where the leak enters."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from engine.evaluate.audit.comparing import Comparison, examples
from engine.evaluate.audit.findings import Example, Leak
from engine.evaluate.audit.lineage import Feed, Lineage
from engine.evaluate.audit.probing import PROBE_FILE, Bench, Probe
from engine.evaluate.audit.scrambling import INSTANT, equal_to
from engine.evaluate.audit.views import View, spelt
from engine.sql import identifier, identifiers
from engine.task.graph import Node

MOST_TRACED = 40  # features for each table and probe


@dataclass(frozen=True)
class Place:
    """A column that changed, and a row in which it did."""

    real: Node
    probed: Node
    column: str
    row: dict[str, str | None]  # all that is known of the row so far, by lower-case name
    keys: tuple[tuple[str, ...], ...]  # the sets of those names that tell it from other rows
    through: str | None = None  # how this step brought in another row's value, if it did


class Tracer:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._lineages: dict[str, Lineage] = {}

    def lineage(self, node: Node) -> Lineage:
        assert node.query
        if node.query.text not in self._lineages:
            self._lineages[node.query.text] = Lineage(node.query, self._aggregates)
        return self._lineages[node.query.text]

    def leaks(self, probe: Probe, comparison: Comparison) -> list[Leak]:
        """A leak for each changed column. `merged` joins those that enter at the same place."""
        return [
            self.leak(probe, comparison, column, examples(self._bench, comparison, column))
            for column in list(comparison.changed)[:MOST_TRACED]
        ]

    def leak(self, probe: Probe, comparison: Comparison, column: str, shown: Sequence[Example]) -> Leak:
        view = comparison.view
        row = {name.lower(): value for name, value in shown[0].row.items()}
        start = Place(view.node, comparison.probed, column, row, (tuple(name.lower() for name in view.key),))
        path = [start] if column not in view.features else self._path(start, probe, self._label_holders(view))
        mixing = [index for index, place in enumerate(path) if place.through]
        computing = [index for index, place in enumerate(path) if self._computes(place)]
        entry = mixing[-1] if mixing else computing[0] if computing else 0
        place = path[entry]
        step, file = self._name_and_file(place.real)
        chain = tuple(f"{passed.real.label}.{passed.column}" for passed in reversed(path[: entry + 1]))
        return Leak(
            probe.kind, step, file, place.column, place.through, view.reader, (column,), chain,
            probe.action, comparison.changed[column], comparison.compared, tuple(shown),
        )  # fmt: skip

    @cached_property
    def _aggregates(self) -> set[str]:
        found = self._bench.rows("select function_name from duckdb_functions() where function_type = 'aggregate'")
        return {name for (name,) in found}

    def _name_and_file(self, node: Node) -> tuple[str, str]:
        task = self._bench.task
        if node.kind == "apply":
            return node.inputs["model"].name, task.toml.file
        if node.kind == "stack":
            return self._name_and_file(node.inputs["0"])
        return node.name, node.query.file if node.query else task.sources[node.name].header.file

    def _computes(self, place: Place) -> bool:
        return bool(place.real.query) and self.lineage(place.real).computes(place.column)

    def _path(self, place: Place, probe: Probe, holders: set[tuple[str, str]]) -> list[Place]:
        """From the feature down to the deepest column that changed with it."""
        while place.real.kind == "stack":
            real, probed = place.real.inputs, place.probed.inputs
            fold = place.row.get(self._bench.session.tables[place.real].fold_column or "")
            fold = fold if fold and fold in real else next(name for name in real if real[name] is not probed[name])
            place = replace(place, real=real[fold], probed=probed[fold])
        if place.real.kind == "apply":
            return [replace(place, through="model")]
        if not place.probed.query or place.probed.query.file == PROBE_FILE:
            return []
        feeds = self.lineage(place.real).feeds(place.column)
        for feed, name, column in self._fed_by(place.real, feeds):
            if found := self._changed_input(place, probe, feed, name, column):
                through, deeper = found
                is_outcome = (deeper.real.name, column) in holders
                return [replace(place, through=through), *([] if is_outcome else self._path(deeper, probe, holders))]
        return [replace(place, through=next((feed.through for feed in feeds if feed.through), "join"))]

    def _fed_by(self, node: Node, feeds: list[Feed]) -> Iterator[tuple[Feed, str, str]]:
        """Each feed with an input that has its column, those from the same row first."""
        for feed in sorted(feeds, key=lambda feed: feed.through is not None):
            for name, table in node.inputs.items():
                for column in spelt([feed.column], self._bench.columns(table)):
                    yield feed, name, column

    def _changed_input(
        self, place: Place, probe: Probe, feed: Feed, name: str, column: str
    ) -> tuple[str | None, Place] | None:
        """If an input's column changed where it should not have: how the step takes it in, and where it changed."""
        real, probed = place.real.inputs[name], place.probed.inputs[name]
        if real is probed:
            return None
        columns, lineage = self._bench.columns(real), self.lineage(place.real)
        own_key = tuple(part.lower() for part in self._bench.key(real))
        keys = [key for key in (own_key, *place.keys) if set(key) <= set(place.row) and spelt(key, columns)]
        is_far = lineage.is_far(feed, name)
        is_same_row = bool(keys) and not is_far
        if is_far and probe.cut:  # the input may rightly hold the present; only its past must stay the same
            clocks = [part for part in columns if part.lower() in lineage.clocks and INSTANT.fullmatch(columns[part])]
            if not clocks:
                return None
            rows = f"{identifier(clocks[0])} < {probe.cut}"
        elif feed.through and not is_same_row and probe.kind != "hidden rows":
            return None  # other rows may rightly have changed
        else:
            shared = (
                keys[0] if is_same_row else {part for key in (own_key, *place.keys) for part in key} & set(place.row)
            )
            rows = equal_to({part: place.row[part] for part in sorted(shared) if spelt([part], columns)})
        if not (row := self._changed_row(real, probed, column, rows)):
            return None
        if is_same_row:
            return feed.through, Place(real, probed, column, row | place.row, (*place.keys, own_key))
        return feed.through or "join", Place(real, probed, column, row, (own_key,))

    def _changed_row(self, real: Node, probed: Node, column: str, rows: str) -> dict[str, str | None] | None:
        bench, columns = self._bench, self._bench.columns(real)
        value = identifier(column)
        if columns[column] == "DOUBLE":  # blind to the order of a sum
            value = f"try_cast({value} as float)"
        signature = f"hash({', '.join([*map(identifier, bench.key(real)), value])})"
        found = bench.rows(
            f"select columns(*)::varchar from {bench.sql(real)} where {rows} and {signature} not in"
            f" (select {signature} from {bench.sql(probed)} where {rows})"
            f" order by {identifiers(bench.key(real) or [column])} limit 1"
        )
        return dict(zip(map(str.lower, columns), found[0], strict=True)) if found else None

    def _label_holders(self, view: View) -> set[tuple[str, str]]:
        """The columns that the label is made of. They hold outcomes by right, so a leak enters after them."""
        holders: set[tuple[str, str]] = set()
        if not view.model:
            return holders
        pending = [(self._bench.view(view.reader, "train", view.scope).node, view.model.label)]
        while pending:
            node, column = pending.pop()
            if node.query and (node.name, column) not in holders:
                holders.add((node.name, column))
                feeds = self.lineage(node).feeds(column)
                pending += [(node.inputs[name], fed) for _, name, fed in self._fed_by(node, feeds)]
        return holders


def merged(leaks: Sequence[Leak]) -> tuple[Leak, ...]:
    """One leak for each place and kind, as it first showed, with every feature of that model that it reaches."""
    places: dict[tuple[str, ...], Leak] = {}
    for leak in leaks:
        first = places.setdefault(place := (leak.kind, leak.step, leak.column), leak)
        if leak.model == first.model:
            places[place] = replace(first, features=tuple(dict.fromkeys(first.features + leak.features)))
    return tuple(places.values())
