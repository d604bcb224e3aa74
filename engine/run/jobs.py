"""A job builds one node. It yields rounds of units, receives their outcomes, and returns the table."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from engine import sources
from engine.database import Database
from engine.learners.specs import Columns
from engine.run.binding import Binder
from engine.run.inputs import Inputs
from engine.run.memory import Limits
from engine.run.tables import Table
from engine.run.units import Outcome, Unit
from engine.schema import Source
from engine.sql import read_parquet
from engine.task.graph import Node
from engine.workspace import Workspace

Job = Generator[list[Unit], list[Outcome], Table]


@dataclass(frozen=True)
class Context:
    binder: Binder
    inputs: Inputs
    limits: Limits
    workers: int  # how many units run at once, on all machines together
    database: Callable[[], Database]
    warn: Callable[[Node, str], None]
    explained: dict[object, bool] = field(default_factory=dict)

    @contextmanager
    def planning(self) -> Iterator[Database]:
        """A small database for the quick questions that decide how a job is divided."""
        database = self.database()
        database.run("begin")
        try:
            yield database
        finally:
            database.run("rollback")


def gathered(columns: Columns, outcomes: Sequence[Outcome]) -> Table:
    parts = [part for outcome in outcomes for part in outcome.parts]
    if columns:
        parts = [part for part in parts if part.rows] or parts[:1]
    notes = tuple(dict.fromkeys(note for outcome in outcomes for note in outcome.notes))
    return Table(columns, tuple(parts), seconds=sum(outcome.seconds for outcome in outcomes), notes=notes)


def build_source(node: Node, inputs: dict[str, Table], context: Context) -> Job:
    assert node.source
    files = context.inputs.files(node.source)
    work = partial(_convert, context.binder.expanded(node.source), [Path(part.path) for part in files])
    size = sum(Path(part.path).stat().st_size for part in files)
    name = "whole-" + context.inputs.location(node.source)
    outcomes = yield [Unit(name, work, parallel=size > 20 * 10**6, watched=files, mend="declare fewer columns")]
    return gathered(context.binder.shape(node).columns, outcomes)


def _convert(source: Source, files: list[Path], workspace: Workspace, folder: Path) -> dict[Path, int]:
    with workspace.without_transaction() as database:
        converted = sources.convert(database, source, files, folder)
    return {path: database.value(f"select count(*) from {read_parquet([path])}") for path in converted}
