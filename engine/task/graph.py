"""Unfold a task into nodes: each table, in each replay and fold that needs it.

A node's fingerprint covers all that decides its content. Whatever a replay leaves untouched gets the same
fingerprint inside and outside it, so it is the same node and is built once.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from engine.errors import TaskError, UsageError, suggest
from engine.files import digest
from engine.learners.specs import SCORING_OPTIONS, Als, Supervised, output_key
from engine.schema import Source
from engine.sql import identifier, literal
from engine.task.model import Replay, Task
from engine.task.queries import Query, parse_query
from engine.versions import code_version


class Frame(NamedTuple):
    replay: Replay
    fold: int = 0


Scope = tuple[Frame, ...]  # the replays that a table is built inside, outermost first
Kind = Literal["source", "step", "check", "fit", "apply", "stack", "given"]


def address(scope: Scope, name: str) -> str:
    return "".join(f"{frame.replay.name}[{frame.fold}]." for frame in scope) + name


@dataclass(frozen=True, eq=False)
class Node:
    kind: Kind
    name: str
    recipe: dict[str, str]  # what the fingerprint is made of, by name, so that a change can be explained
    scope: Scope = ()  # the outermost scope in which the table is the same
    inputs: dict[str, "Node"] = field(default_factory=dict)  # by the name that the node reads each under
    key: tuple[str, ...] = ()
    source: Source | None = None
    query: Query | None = None
    variables: dict[str, Any] = field(default_factory=dict)
    model: Supervised | Als | None = None
    output: str = ""  # which of a model's tables this is
    given: Any = None  # a table that was made elsewhere
    fingerprint: str = field(init=False)

    def __post_init__(self) -> None:
        self.recipe.update({f"input {name}": node.fingerprint for name, node in self.inputs.items()})
        object.__setattr__(self, "fingerprint", digest(self.kind, sorted(self.recipe.items())))

    @property
    def label(self) -> str:
        return address(self.scope, f"checks/{self.name}" if self.kind == "check" else self.name)

    def __repr__(self) -> str:
        return f"<{self.kind} {self.label}>"


def ancestors(nodes: Iterable[Node]) -> list[Node]:
    """The nodes and all that they need, each after its inputs."""
    ordered: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in ordered:
            for needed in node.inputs.values():
                visit(needed)
            ordered[node] = None

    for node in nodes:
        visit(node)
    return list(ordered)


class Graph:
    def __init__(
        self,
        task: Task,
        identify: Callable[[Source], str] = lambda source: "",
        given: Mapping[str, Node] | None = None,
        sample: float | None = None,
        known: dict[tuple[str, str], Node] | None = None,
    ) -> None:
        """`identify` digests a source's files. `given` replaces tables. Graphs that share `known` share nodes."""
        self.task, self._identify, self._given, self._sample = task, identify, given or {}, sample
        self._known = {} if known is None else known
        self.resolved: dict[tuple[Scope, str], Node] = {}
        self._open: list[tuple[Scope, str]] = []

    def read(self, name: str, scope: Scope = (), reader: str = "", place: str = "") -> Node:
        """What a query named `reader` gets when it reads `name`, which may be `replay.table`."""
        replay_name, _, table = name.rpartition(".")
        if self.task.config.tables.get(table, reader) != reader:
            table = self.task.config.tables[table]
        if not replay_name:
            return self.table(table, scope, place)
        if replay_name not in self.task.replays:
            raise UsageError(f'There is no replay "{replay_name}". {suggest(replay_name, self.task.replays)}')
        replay = self.task.replays[replay_name]
        if any(frame.replay is replay for frame in scope):
            raise TaskError(
                f"{place}: {name} is read on the way to a table of the same replay, which is a cycle:"
                f" {self._trail(0)}. Read it further downstream, or freeze the model that needs it."
            )
        folds = {str(fold): self.table(table, (*scope, Frame(replay, fold)), place) for fold in range(replay.folds)}
        home = _deepest(node.scope[: len(scope)] for node in folds.values())
        key = ("fold", *folds["0"].key) if folds["0"].key else ()
        return self._shared(Node("stack", f"{replay_name}.{table}", {}, home, folds, key))

    def table(self, name: str, scope: Scope = (), place: str = "") -> Node:
        """The table or model `name`, as it is inside `scope`."""
        if (scope, name) in self._open:
            trail = self._trail(self._open.index((scope, name)))
            raise TaskError(f"{place}: these tables read each other in a cycle: {trail} -> {name}.")
        if (scope, name) not in self.resolved:
            self._open.append((scope, name))
            try:
                self.resolved[scope, name] = self._shared(self._resolve(name, scope))
            finally:
                self._open.pop()
        return self.resolved[scope, name]

    def check(self, name: str, scope: Scope = ()) -> Node:
        node = self.resolved[scope, f"checks/{name}"] = self._shared(self._step(self.task.checks[name], scope, "check"))
        return node

    def checks(self, targets: Iterable[Node], scope: Scope = (), all_sources: bool = False) -> list[Node]:
        """The checks that apply to a build of `targets`: those on the output, and those whose tables it has."""
        needed = set(ancestors(targets))
        built = {node.name for node in needed if node.kind == "stack"} | set(self._given)
        built |= {name for (at, name), node in self.resolved.items() if at == scope and node in needed}
        swaps = self.task.config.tables
        built |= {name for name in swaps if swaps[name] in built}
        built |= set(self.task.sources) if all_sources else set()
        return [
            self.check(name, scope)
            for name, query in self.task.checks.items()
            if set(query.tables) <= built or self.task.config.output in built & set(query.tables)
        ]

    def _shared(self, node: Node) -> Node:
        return self._known.setdefault((node.name, node.fingerprint), node)

    def _trail(self, start: int) -> str:
        return " -> ".join(name for _, name in self._open[start:])

    def _resolve(self, name: str, scope: Scope) -> Node:
        task = self.task
        qualified = f"{scope[-1].replay.name}.{name}" if scope else name
        thawed = tuple(frame for frame in scope if qualified not in frame.replay.freeze)
        if thawed != scope:
            return self.table(name, thawed)
        for depth in reversed(range(len(scope))):
            replay = scope[depth].replay
            if name in replay.freeze:
                return self.table(name, scope[:depth] + scope[depth + 1 :])
            if name in replay.queries:
                return self._replay_step(replay.queries[name], scope[: depth + 1])
        if name in self._given:
            return self._given[name]
        if name in task.sources:
            return self._source(name)
        if name in task.steps:
            return self._step(task.steps[name], scope)
        if name in task.config.models:
            return self._fit(name, scope)
        if name in task.model_tables:
            return self._apply(name, scope)
        raise UsageError(f'{task.name} has no table "{name}". {suggest(name, task.tables)}')

    def _source(self, name: str) -> Node:
        source = self.task.sources[name].source
        recipe = {"declaration": digest(repr(source)), "files": self._identify(source)}
        recipe["libraries"] = code_version("sources")
        node = self._shared(Node("source", name, recipe, key=source.keys[0] if source.keys else (), source=source))
        entity = self.task.config.entity or ""
        if self._sample is None or entity.lower() not in (column.name.lower() for column in source.columns):
            return node
        self.resolved[(), f"unsampled_{name}"] = node
        kept = f"uniform(hash({identifier(entity)}::varchar, 'entity')) < {literal(self._sample)}"
        query = parse_query(name, f"select * from {identifier(name)} where {kept}", "--sample", self.task.macros)
        return Node("step", name, {"query": query.digest}, (), {name: node}, node.key, query=query)

    def _variables(self, query: Query, scope: Scope) -> tuple[dict[str, Any], Scope]:
        """The parameters that a query reads, and the scope that decides them."""
        values, home = dict(self.task.config.parameters), scope[:0]
        for depth, frame in enumerate(scope, 1):
            if any(values[name] != value for name, value in frame.replay.parameters.items() if name in query.variables):
                home = scope[:depth]
            values |= frame.replay.parameters
        if scope:
            values |= {"fold": scope[-1].fold, "folds": scope[-1].replay.folds}
        return {name: values[name] for name in sorted(query.variables)}, home

    def _step(self, query: Query, scope: Scope, kind: Kind = "step") -> Node:
        inputs = {name: self.read(name, scope, query.name, place) for name, place in query.tables.items()}
        variables, home = self._variables(query, scope)
        home = _deepest([home, *(node.scope for node in inputs.values())])
        return _query_node(kind, query, home, inputs, variables, query.key)

    def _replay_step(self, query: Query, scope: Scope) -> Node:
        own = set(scope[-1].replay.queries) - set(self.task.tables)
        inputs = {
            name: self.read(name, scope if name in own else scope[:-1], query.name, place)
            for name, place in query.tables.items()
        }
        key = query.key
        if not key and query.name in self.task.tables:  # a stand-in has the grain of the table it replaces
            declared = self.task.sources.get(query.name)
            replaced = self.task.steps.get(query.name)
            key = replaced.key if replaced else next(iter(declared.source.keys), ()) if declared else ()
        return _query_node("step", query, scope, inputs, self._variables(query, scope)[0], key)

    def _fit(self, name: str, scope: Scope) -> Node:
        model = self.task.config.models[name]
        train = self.read(model.train, scope, place=self.task.place("models", name, "train"))
        recipe = {"settings": digest(model.model_dump(exclude=SCORING_OPTIONS)), "libraries": code_version("learners")}
        return Node("fit", name, recipe, train.scope, {"train": train}, model=model)

    def _apply(self, table: str, scope: Scope) -> Node:
        name, output = self.task.model_tables[table]
        model, place = self.task.config.models[name], self.task.place("models", name)
        inputs = {"model": self.table(name, scope, place)}
        if read := model.outputs[output]:
            inputs["rows"] = self.read(read, scope, place=place)
        key = output_key(model, output, inputs["rows"].key if read else ())
        recipe = {"settings": digest(output, key, model.model_dump()), "libraries": code_version("learners")}
        home = _deepest(node.scope for node in inputs.values())
        return Node("apply", table, recipe, home, inputs, key, model=model, output=output)


def _query_node(
    kind: Kind, query: Query, scope: Scope, inputs: dict[str, Node], variables: dict[str, Any], key: tuple[str, ...]
) -> Node:
    recipe = {"query": digest(query.digest, key), "libraries": code_version()}
    recipe |= {f"parameter {name}": literal(value) for name, value in variables.items()}
    return Node(kind, query.name, recipe, scope, inputs, key, query=query, variables=variables)


def _deepest(scopes: Iterable[Scope]) -> Scope:
    return max(scopes, key=len, default=())
