"""The units that build a step: whole, in slices, or once for each column."""

import math
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import duckdb

from engine.database import Database
from engine.errors import DataError
from engine.files import digest
from engine.keys import find_repeats
from engine.learners.specs import matching
from engine.run import plans
from engine.run.columns import join_columns, write_column
from engine.run.jobs import Context, Job, gathered
from engine.run.slices import Slice, SortedRun, share_scanned
from engine.run.sliding.planning import Sliding, may_slide, plan_sliding
from engine.run.sliding.windows import CannotSlide
from engine.run.tables import Table, cast_columns, create_view, set_variables
from engine.run.units import Outcome, Unit
from engine.sql import identifier, read_parquet
from engine.task.graph import Node
from engine.workspace import Workspace

_EXPANSION = 6  # a sort or join holds several times its input
_LARGEST_SLICE = 80 * 10**6  # bytes of input; larger slices sort more slowly and balance worse
_WORTH_SHARING = 20_000  # rows; below this a second unit costs more than it saves
_WORTH_SLIDING = 100_000  # rows; below this planning it costs more than it saves
_WORTH_THREADS = 500_000  # rows; one thread also keeps float sums repeatable
_WORTH_CLUSTERING = 8  # times that the slices would scan an input, between them
_COLUMNS_A_UNIT = 10


@dataclass(frozen=True)
class Statement:
    """A step's query with all that it needs to run anywhere."""

    text: str
    inputs: dict[str, Table]
    variables: dict[str, Any]
    macros: tuple[str, ...]
    casts: dict[str, str]
    sliding: Sliding | None = None

    def prepare(self, database: Database) -> None:
        views = "".join(create_view(name, table.sql) for name, table in self.inputs.items())
        if setup := set_variables(self.variables) + views + "".join(f"{macro}\n;" for macro in self.macros):
            database.run(setup)

    def query(self, condition: str = "true") -> str:
        return f"select {cast_columns(self.casts)} from (\n{self.text}\n) where {condition}"

    def write(self, piece: Slice | None, path: Path, width: int, workspace: Workspace) -> int:
        database, condition = workspace.database, piece.condition if piece else "true"
        self.prepare(database)
        if self.sliding:
            from engine.run.sliding.running import slid  # numpy and Arrow are slow to import

            rest = replace(self, text=self.sliding.rest).query(condition)
            try:
                with slid(self.sliding, rest, piece, workspace):
                    return database.write(rest, path, width)
            except duckdb.OutOfMemoryException:
                raise
            except (CannotSlide, duckdb.Error, OSError):  # uncut, DuckDB may never evaluate the value that failed
                workspace.check()
                database.run("rollback; begin")
                self.prepare(database)
        return database.write(self.query(condition), path, width)


@dataclass(frozen=True)
class Select:
    """Write a step, or one slice of it."""

    statement: Statement
    width: int
    key: tuple[str, ...]  # checked here when no other unit can hold the same key
    key_place: str
    slice: Slice | None = None
    guide: Table | None = None  # the input whose rows the slices share out

    def __call__(self, workspace: Workspace, folder: Path) -> dict[Path, int]:
        path = folder / "part.parquet"
        rows = self.statement.write(self.slice, path, self.width, workspace)
        require_key(read_parquet([path]), rows, self.key, self.key_place, workspace, folder)
        return {path: rows}

    def split(self, database: Database, pieces: int = 4) -> list["Select"]:
        finer = self.slice.divided(database, self.guide, pieces) if self.slice and self.guide else []
        return [replace(self, slice=piece) for piece in finer]


def require_key(
    relation: str, rows: int, key: tuple[str, ...], place: str, workspace: Workspace, folder: Path
) -> dict[Path, int]:
    if key and rows > 1 and (repeats := find_repeats(workspace.database, relation, key, rows)):
        values = ("null" if value is None else value or "''" for value in repeats.example)
        example = ", ".join(f"{name} = {value}" for name, value in zip(key, values, strict=True))
        raise DataError(
            f"{place}: the key ({', '.join(key)}) is not unique: {repeats.times:,} rows have {example}.\n"
            "A join may be multiplying rows: aggregate before joining, or add a column to the key."
        )
    return {}


def _statement(node: Node, inputs: dict[str, Table], context: Context) -> Statement:
    assert node.query
    macros = tuple(macro.text for macro in node.query.macros)
    return Statement(node.query.text, inputs, node.variables, macros, context.binder.shape(node).casts)


def build_step(node: Node, inputs: dict[str, Table], context: Context) -> Job:
    assert node.query
    query, shape = node.query, context.binder.shape(node)
    statement, key_place = _statement(node, inputs, context), query.header.place("key")
    column = shape.partition_by
    key_is_local = not query.for_each and (column is None or column in shape.key)
    if query.for_each:
        table = yield from _build_columns(node, statement, context)
    else:
        if sum(table.rows for table in inputs.values()) > _WORTH_SLIDING and may_slide(query.text):
            with context.planning() as database:
                statement.prepare(database)
                statement = replace(statement, sliding=plan_sliding(database, query.text, statement.macros))
        select = Select(statement, len(shape.columns), shape.key if key_is_local else (), key_place)
        table = gathered(shape.columns, (yield from _build_rows(node, select, context)))
    if shape.key and not key_is_local:
        work = partial(require_key, f"({table.sql})", table.rows, shape.key, key_place)
        (checked,) = yield [Unit("key", work, parallel=table.rows > _WORTH_THREADS, input_bytes=table.bytes)]
        table = replace(table, seconds=table.seconds + checked.seconds)
    return table


def _build_rows(node: Node, select: Select, context: Context) -> Generator[list[Unit], list[Outcome], list[Outcome]]:
    shape, statement = context.binder.shape(node), select.statement
    inputs, column = statement.inputs, shape.partition_by or ""
    rows, size = sum(table.rows for table in inputs.values()), sum(table.bytes for table in inputs.values())
    holders = {
        name: table for name, table in inputs.items() if column and table.columns.get(column) == shape.columns[column]
    }
    if holders:
        select = replace(
            select,
            slice=Slice(column, shape.columns[column]),
            guide=max(holders.values(), key=lambda table: table.bytes),
        )
    held = sum(table.bytes for table in holders.values())
    wanted = context.workers * math.ceil(
        held / min(context.limits.share / _EXPANSION, _LARGEST_SLICE) / context.workers
    )
    pieces: list[Select] = []
    if rows > _WORTH_SHARING:
        with context.planning() as database:
            pieces = select.split(database, wanted) if wanted > 1 else []
            if column and not holders:
                context.warn(node, f"no input has a column {column} of the same type, so it is built in one piece.")
            # Folds ask the same question, and explaining costs as much as running a small step.
            question = (statement.text, rows.bit_length(), bool(pieces))
            if question not in context.explained:
                context.explained[question] = _examine_plan(node, statement, pieces, database, context)
            if not context.explained[question]:
                select, pieces = replace(select, slice=None), []
    if not pieces:
        mend = "give the step a `partition by` column that its inputs have too"
        return (yield [Unit("whole", select, parallel=rows > _WORTH_THREADS, input_bytes=size, mend=mend)])

    preparation: list[Outcome] = []
    for name, table in holders.items():
        if _needs_clustering(table, pieces, context):
            clustered = yield from _clustered(table, column, len(pieces), context)
            preparation.append(Outcome((), clustered.seconds, ()))
            statement = replace(statement, inputs=statement.inputs | {name: clustered})
    mend = f"partition by a column in which no one value has so many rows as in {column}"
    units = [
        Unit(f"slice-{digest(repr(piece.slice))}", replace(piece, statement=statement), input_bytes=size, mend=mend)
        for piece in pieces
    ]
    return [*preparation, *(yield units)]


def _examine_plan(node: Node, statement: Statement, pieces: list[Select], database: Database, context: Context) -> bool:
    """Warn of what will be slow, and tell whether slicing may help."""
    statement.prepare(database)
    plan = plans.explain(database, statement.query())
    if warning := plans.slow_join(plan):
        context.warn(node, warning)
    if pieces and (first := pieces[0].slice):
        sliced_plan = plans.explain(database, statement.query(first.condition))
        if plans.scan_filters(sliced_plan) == plans.scan_filters(plan):
            context.warn(node, f"a filter on {first.column} does not reach its inputs, so it is built in one piece.")
            return False
    return True


def _needs_clustering(table: Table, pieces: list[Select], context: Context) -> bool:
    middle = pieces[len(pieces) // 2 - 1].slice
    if len(pieces) <= _WORTH_CLUSTERING or table.bytes <= _LARGEST_SLICE or not (middle and middle.low and middle.high):
        return False
    with context.planning() as database:
        return share_scanned(database, table, middle) * len(pieces) > _WORTH_CLUSTERING


def _clustered(table: Table, column: str, slices: int, context: Context) -> Job:
    """A temporary copy of `table` in sorted runs. It holds the same rows, so it cannot change a result."""
    chunk_rows = max(1, int(table.rows * min(context.limits.share / 3, 4 * _LARGEST_SLICE) / table.bytes))
    content = [part.hash for part in table.parts]
    outcomes = yield [
        Unit(f"run-{digest(column, chunk.sql, content)}", SortedRun(chunk, column, slices), shared=True)
        for chunk in table.chunks(chunk_rows)
    ]
    return gathered(table.columns, outcomes)


def _build_columns(node: Node, statement: Statement, context: Context) -> Job:
    assert node.query
    assert node.query.for_each
    shape, (read, pattern) = context.binder.shape(node), node.query.for_each
    names = matching(statement.inputs[read].columns, [pattern])
    key = shape.key if node.query.joined else ()
    outcomes = yield [
        Unit(
            f"columns-{start}",
            partial(_write_columns, statement, names[start : start + _COLUMNS_A_UNIT], key, len(shape.columns)),
        )
        for start in range(0, len(names), _COLUMNS_A_UNIT)
    ]
    table = gathered(shape.columns, outcomes)
    if not node.query.joined:
        return table
    runs = {name: Path(part.path) for name, part in zip(names, gathered({}, outcomes).parts, strict=True)}
    (joined,) = yield [
        Unit("joined", partial(join_columns, runs, key, node.query.header.place("combine")), 100 * 10**6)
    ]
    return replace(table, parts=joined.parts, seconds=table.seconds + joined.seconds)


def _write_columns(
    statement: Statement, names: list[str], key: tuple[str, ...], width: int, workspace: Workspace, folder: Path
) -> dict[Path, int]:
    database, written = workspace.database, {}
    replace(statement, variables=statement.variables | {"column": names[0]}).prepare(database)
    for index, name in enumerate(names):
        database.run(set_variables({"column": name}))
        path = folder / f"{index}.{'arrow' if key else 'parquet'}"
        query = statement.query()
        written[path] = write_column(database, query, key, width, path) if key else database.write(query, path, width)
    return written


def build_check(node: Node, inputs: dict[str, Table], context: Context) -> Job:
    assert node.query
    message = f"{node.query.file}: {node.query.header.purpose or 'this check failed.'}"
    rows = sum(table.rows for table in inputs.values())
    work = partial(_require_no_rows, _statement(node, inputs, context), message)
    return gathered({}, (yield [Unit("whole", work, parallel=rows > _WORTH_THREADS)]))


def _require_no_rows(statement: Statement, message: str, workspace: Workspace, folder: Path) -> dict[Path, int]:
    database = workspace.database
    statement.prepare(database)
    if count := database.value(f"select count(*) from ({statement.query()})"):
        names = list(database.columns(statement.query()))[:8]
        as_text = ", ".join(f"coalesce({identifier(name)}::varchar, 'null')" for name in names)
        examples = database.rows(f"select {as_text} from ({statement.query()}) order by all limit 3")
        lines = [
            ", ".join(f"{name} = {value[:60]}" for name, value in zip(names, row, strict=True)) for row in examples
        ]
        found = "1 row breaks this" if count == 1 else f"{count:,} rows break this, such as"
        raise DataError(f"{message}\n{found}:\n  " + "\n  ".join(lines))
    return {}
