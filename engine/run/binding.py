"""Type-check the graph against empty tables, so that mistakes show before any long work."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from engine import sources
from engine.database import Database
from engine.errors import TaskError, suggest
from engine.files import digest
from engine.learners.checking import ModelProblem, check_model, check_output
from engine.learners.specs import Als, Columns, matching, output_columns, output_key
from engine.run.tables import create_view, fold_column, set_variables
from engine.schema import Source
from engine.sql import identifier
from engine.task.graph import Frame, Graph, Node, ancestors
from engine.task.model import Task
from engine.task.parsing import explain_error
from engine.task.queries import Query


@dataclass(frozen=True)
class Shape:
    columns: Columns  # for a fitted model: the columns that it learns from
    key: tuple[str, ...] = ()  # spelt as the columns are
    partition_by: str | None = None
    casts: Columns = field(default_factory=dict)  # columns that parquet would not keep as they are
    roles: Columns = field(default_factory=dict)  # for a fitted model: its group and fold columns


class Binder:
    def __init__(self, database: Callable[[], Database], paths: Callable[[Source], list[Path]]) -> None:
        self._database, self._paths = database, paths
        self._shapes: dict[Node, Shape] = {}
        self._described: dict[str, Columns] = {}  # most folds and replays ask the same question
        self._expanded: dict[Source, Source] = {}

    def bind(self, task: Task, nodes: Iterable[Node]) -> None:
        for node in ancestors(nodes):
            if node not in self._shapes:
                try:
                    self._shapes[node] = self._infer(node)
                except ModelProblem as problem:
                    name = node.inputs["model"].name if node.kind == "apply" else node.name
                    raise TaskError(f"{task.place('models', name, *problem.path)}: {problem}") from None

    def bind_task(self, task: Task) -> None:
        """Every query of the task, whether or not this run needs it."""
        graph = Graph(task)
        output = graph.read(task.config.output)
        nodes = [output, *(graph.table(name) for name in task.steps), *(graph.check(name) for name in task.checks)]
        for replay in task.replays.values():
            nodes += [graph.table(name, (Frame(replay),)) for name in replay.queries]
        self.bind(task, nodes)
        if not output.key:
            place = output.query.file if output.query else task.place("output")
            raise TaskError(f"{place}: the output needs a key, which orders its rows. Add a `-- key: column` line.")

    def shape(self, node: Node) -> Shape:
        return self._shapes[node]

    def expanded(self, source: Source) -> Source:
        if not any("*" in column.name for column in source.columns):
            return source
        if source not in self._expanded:
            self._expanded[source] = sources.expand(self._database(), source, self._paths(source))
        return self._expanded[source]

    def _infer(self, node: Node) -> Shape:
        inputs = {name: self._shapes[needed] for name, needed in node.inputs.items()}
        if node.given:
            return Shape(node.given.columns, node.key)
        if node.source:
            return Shape({column.name: column.type for column in self.expanded(node.source).columns}, node.key)
        if node.query:
            return self._step(node, node.query, {name: shape.columns for name, shape in inputs.items()})
        if not node.model:
            first = inputs["0"]
            fold = fold_column(first.columns, node.name.partition(".")[0])
            return Shape(first.columns | {fold: "INTEGER"}, (fold, *first.key) if first.key else ())
        if node.kind == "fit":
            train, roles = inputs["train"], (getattr(node.model, role, None) for role in ("group", "fold"))
            learnt = check_model(node.model, train.columns, train.key)
            return Shape(learnt, roles={name: train.columns[name] for name in roles if name})
        learnt, rows = inputs["model"].columns, inputs.get("rows", Shape({}))
        if "rows" in inputs:
            check_output(node.model, node.output, learnt, inputs["model"].roles, rows.columns, rows.key)
        columns = output_columns(
            node.model, node.output, learnt if isinstance(node.model, Als) else rows.columns, rows.key
        )
        return Shape(columns, output_key(node.model, node.output, rows.key))

    def _step(self, node: Node, query: Query, inputs: dict[str, Columns]) -> Shape:
        names: list[str] = []
        variables = node.variables
        if query.for_each:
            table, pattern = query.for_each
            if not (names := matching(inputs[table], [pattern])):
                raise TaskError(f'{query.header.place("for each column")}: no column of {table} matches "{pattern}".')
            variables = variables | {"column": names[0]}
        described = self._describe(query, inputs, variables)
        if query.for_each and not query.joined:  # stacked results must agree, or the first would round the others
            for name in {inputs[query.for_each[0]][name]: name for name in names}.values():
                if self._describe(query, inputs, variables | {"column": name}) != described:
                    raise TaskError(
                        f"{query.header.place('for each column')}: the results for {names[0]} and {name} differ in"
                        " their columns or types. Name each column with `as`, and cast it to one type."
                    )
        columns = {name: _kept_type(kind) for name, kind in described.items()}
        casts = {name: stored for name, kind in columns.items() if (stored := _stored_type(kind)) != described[name]}
        key = _spelt(node.key, columns, query.header.place("key"))
        if query.for_each and query.joined:
            by_type = {inputs[query.for_each[0]][name]: name for name in names}
            kinds = {
                kind: self._describe(query, inputs, variables | {"column": name}) for kind, name in by_type.items()
            }
            columns = {name: columns[name] for name in key} | {
                f"{column}_{name}": _kept_type(kind)
                for column in names
                for name, kind in kinds[inputs[query.for_each[0]][column]].items()
                if name not in key
            }
        partition_by = _spelt(filter(None, [query.partition_by]), columns, query.header.place("partition by"))
        return Shape(columns, key, partition_by[0] if partition_by else None, casts)

    def _describe(self, query: Query, inputs: dict[str, Columns], variables: dict[str, object]) -> Columns:
        question = digest(query.digest, inputs, set_variables(variables | ({"fold": 0} if "fold" in variables else {})))
        if question in self._described:
            return self._described[question]
        database = self._database()
        file, text, line = query.file, query.text, 1
        views = "".join(create_view(name, no_rows(columns)) for name, columns in inputs.items())
        try:
            database.run(f"begin; {set_variables(variables)} {views}")
            for macro in query.macros:
                file, text, line = macro.file, macro.text, macro.line
                database.run(text)
            file, text, line = query.file, query.text, 1
            described = [row[:2] for row in database.rows(f"describe {text}")]
        except duckdb.Error as error:
            raise TaskError(explain_error(error, file, text, line)) from None
        finally:
            database.run("rollback")
        name, times = Counter(name.lower() for name, _ in described).most_common(1)[0]
        if times > 1:
            raise TaskError(f'{query.file}: {times} columns are named "{name}". Rename or exclude all but one.')
        return self._described.setdefault(question, dict(described))


def no_rows(columns: Columns) -> str:
    nulls = ", ".join(f"null::{kind} as {identifier(name)}" for name, kind in columns.items())
    return f"select {nulls} where false"


def _stored_type(kind: str) -> str:
    """Parquet would round an interval to milliseconds and refuse a negative one. Text keeps it, and is cast back."""
    return re.sub(r"\b(INTERVAL|BIGNUM|BIT)\b", "VARCHAR", kind)


def _kept_type(kind: str) -> str:
    """Parquet has no 128-bit integer, and DuckDB would round one to a double. Every sum of integers is one."""
    if kind.startswith("ENUM("):
        return "VARCHAR"
    return "INTEGER" if kind == '"NULL"' else re.sub(r"\bU?HUGEINT\b", "BIGINT", kind)


def _spelt(names: Iterable[str], columns: Columns, place: str) -> tuple[str, ...]:
    spelling = {name.lower(): name for name in columns}
    for name in (names := tuple(names)):
        if name.lower() not in spelling:
            raise TaskError(f'{place}: the query has no column "{name}". {suggest(name, columns)}')
    return tuple(spelling[name.lower()] for name in names)
