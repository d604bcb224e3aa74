"""A probe is a replay made in code: the whole graph again, on sources that have been tampered with."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from engine.errors import BudgetError, EngineError
from engine.evaluate.audit.findings import Kind
from engine.evaluate.audit.views import Role, View, locate
from engine.learners.specs import Columns, Supervised
from engine.run.session import Session
from engine.run.units import require_unchanged
from engine.sql import identifiers
from engine.task.graph import Frame, Node, Scope, ancestors
from engine.task.model import VALIDATION, Replay
from engine.task.queries import Query, parse_query

PROBE = "audit"
PROBE_FILE = "the audit's own query"


@dataclass(frozen=True)
class Probe:
    kind: Kind
    action: str  # what it does to the inputs, for the reader of a finding
    stand_ins: dict[str, str] = field(default_factory=dict)  # a query for each source that it changes
    inside: Frame | None = None  # a fold of a replay that is on trial: the replay's own tables are held
    cut: str | None = None  # as SQL


class Unbuildable(Exception):
    """The task's own steps or models fail on a probe's inputs."""


class Bench:
    """Builds probes and the real tables beside them."""

    def __init__(self, session: Session) -> None:
        self.session, self.task, self.graph = session, session.task, session.graph()
        self.probes = 0
        self.failures = 0

    @cached_property
    def validation(self) -> Scope:
        """The first fold of the validation replay, if the task has one."""
        return (Frame(self.task.replays[VALIDATION]),) if self.task.config.validation else ()

    @cached_property
    def nodes(self) -> list[Node]:
        """All that a build or a validation needs."""
        targets = [self.graph.read(self.task.config.output)]
        if declared := self.task.config.validation:
            targets.append(self.graph.read(declared.table or self.task.config.output, self.validation))
        return ancestors(targets)

    @cached_property
    def models(self) -> dict[str, Supervised]:
        """The supervised models in use, each after those that it reads."""
        fits = [node for node in self.nodes if node.kind == "fit"]
        return {node.name: node.model for node in fits if isinstance(node.model, Supervised)}

    @cached_property
    def exempt(self) -> dict[str, Query]:
        """The steps with an `audit exception`, by the name that holds them."""
        queries = dict(self.task.steps)
        for replay, own in self.task.replay_queries.items():
            queries |= {f"{replay}.{name}": query for name, query in own.items()}
        return {name: query for name, query in queries.items() if query.audit_exception}

    def view(self, reader: str, role: Role, scope: Scope = ()) -> View:
        node, model = locate(self.graph, reader, role, scope), self.models.get(reader)
        if model:
            features = tuple(self.columns(self.graph.table(reader, scope)))
        else:
            assert self.task.config.validation
            features = (self.task.config.validation.prediction,)
        return View(reader, role, scope, node, self.columns(node), self.key(node), features, model)

    def views(self, model: str, scope: Scope = ()) -> tuple[View, View]:
        return self.view(model, "train", scope), self.view(model, "score", scope)

    def columns(self, node: Node) -> Columns:
        self.session.binder.bind(self.task, [node])
        return self.session.binder.shape(node).columns

    def key(self, node: Node) -> tuple[str, ...]:
        self.session.binder.bind(self.task, [node])
        return self.session.binder.shape(node).key

    def sources(self, views: Iterable[View]) -> list[str]:
        """The sources that reach the views other than through an exception."""
        exempt = [query.file for query in self.exempt.values()]
        reached = upstream((view.node for view in views), lambda node: bool(node.query and node.query.file in exempt))
        return [name for name in self.task.sources if any(node.source and node.name == name for node in reached)]

    def sql(self, node: Node) -> str:
        """The table, built if need be, as a subquery."""
        if node not in self.session.tables:
            self.session.build([node])
        return f"({self.session.tables[node].sql})"

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        with self.session.workspace("the audit") as workspace:
            return workspace.database.rows(query)

    def step(self, name: str, text: str, file: str = PROBE_FILE) -> Node:
        """A query of the audit's own over the real tables, which can use the task's parameters and macros."""
        replay = Replay(PROBE, {name: parse_query(name, text, file, self.task.macros)})
        return self.session.graph(keep=False).table(name, (Frame(replay),))

    def run(self, probe: Probe, views: Sequence[View]) -> list[Node]:
        """Build the views as they are and under the probe, and return the latter."""
        self.session.build(view.node for view in views)
        self.probes += 1
        queries = {
            name: parse_query(name, text, PROBE_FILE, self.task.macros) for name, text in probe.stand_ins.items()
        }
        held = set(self.exempt)
        if probe.inside:
            replay = probe.inside.replay
            held |= {f"{replay.name}.{name}" for name in replay.queries if name not in self.task.tables}
            held |= self._unmoved_stand_ins(probe.inside, views, queries, held)
        frame, graph = Frame(Replay(PROBE, queries, freeze=frozenset(held))), self.session.graph(keep=False)
        nodes = [locate(graph, view.reader, view.role, (frame, *view.scope)) for view in views]
        self._build(nodes)
        return nodes

    def stand_ins(self, inside: Frame, views: Iterable[View]) -> dict[str, Node]:
        """The replay's stand-ins that the views need."""
        needed = set(ancestors(view.node for view in views))
        names = [name for name in inside.replay.queries if name in self.task.tables]
        return {name: node for name in names if (node := self.graph.table(name, (inside,))) in needed}

    def _unmoved_stand_ins(
        self, inside: Frame, views: Sequence[View], queries: Mapping[str, Query], held: set[str]
    ) -> set[str]:
        """A sound replay has removed what the probe touches, so its stand-ins come out the same and can be held."""
        frame, graph = Frame(Replay(PROBE, dict(queries), freeze=frozenset(held))), self.session.graph(keep=False)
        real = self.stand_ins(inside, views)
        probed = {name: graph.table(name, (frame, inside)) for name in real}
        self._build(probed.values())
        same = [
            name
            for name in real
            if real[name] is probed[name] or self._content(real[name]) == self._content(probed[name])
        ]
        return {f"{inside.replay.name}.{name}" for name in same}

    def _content(self, node: Node) -> list[tuple[Any, ...]]:
        return self.rows(f"select count(*), sum(hash(hash({identifiers(self.columns(node))}))) from {self.sql(node)}")

    def _build(self, nodes: Iterable[Node]) -> None:
        try:
            self.session.build(nodes)
        except BudgetError:
            raise
        except EngineError as error:
            require_unchanged(self.session.inputs.seen)
            self.failures += 1
            raise Unbuildable(str(error).splitlines()[0]) from None


def upstream(nodes: Iterable[Node], is_barrier: Callable[[Node], bool]) -> set[Node]:
    """The nodes and their ancestors, short of any barrier."""
    found: set[Node] = set()
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node not in found and not is_barrier(node):
            found.add(node)
            pending += node.inputs.values()
    return found
