"""Run a step that has been cut around its windows."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from engine.database import Database
from engine.run.plans import filters_on_table
from engine.run.slices import Slice
from engine.run.sliding.frames import bytes_a_row, changes, slide
from engine.run.sliding.planning import SLID, Sliding
from engine.run.sliding.windows import CannotSlide, Timeline
from engine.run.tables import create_view
from engine.sql import identifier
from engine.workspace import Workspace

_BATCH_ROWS = 32_768  # small enough for the processor's cache


@contextmanager
def slid(sliding: Sliding, query: str, piece: Slice | None, workspace: Workspace) -> Iterator[None]:
    """Slide the windows, so that `query`, which is one slice of the rest of the step, can run once."""
    database, path = workspace.database, workspace.scratch / "slid.arrows"
    needed = _needed_rows(database, sliding, query, piece)
    batches = database.batches(f"from ({sliding.rows}) where {needed} order by {sliding.order}", _BATCH_ROWS)
    _write_results(_whole_partitions(batches, sliding.timeline, database.memory), sliding.timeline, path, workspace)
    with pa.OSFile(str(path)) as file:
        database.register_stream("__stream", pa.ipc.open_stream(file))
        database.run(create_view(SLID, sliding.relation("__stream")))
        yield


def _needed_rows(database: Database, sliding: Sliding, query: str, piece: Slice | None) -> str:
    """A condition that keeps every partition which the slice depends on. DuckDB's own plan is the proof."""
    columns = ", ".join(f"{identifier(name)} {kind}" for name, kind in sliding.columns.items())
    database.run(f"create table __empty ({columns}); create view {SLID} as from __empty")
    scans = filters_on_table(database, query)
    if len(scans) != 1:  # a stream can be read only once
        raise CannotSlide
    if piece is None or piece.condition == "true":
        return "true"
    for name in sliding.timeline.partitions:
        condition = replace(piece, column=name).condition
        if sliding.columns.get(name) == piece.kind:
            wanted = filters_on_table(database, f"from {SLID} where {condition}")
            if any(wanted) and wanted[0] <= scans[0]:
                return condition
    raise CannotSlide


def _whole_partitions(batches: Iterable[pa.RecordBatch], timeline: Timeline, memory: int) -> Iterator[pa.RecordBatch]:
    held: list[pa.RecordBatch] = []
    size = 0
    for batch in batches:
        opens = np.flatnonzero(changes(batch, timeline.partitions))[-1]
        if opens:
            yield pa.concat_batches([*held, batch[:opens]])
            held, size = [], 0
        held.append(batch[opens:])
        size += 2 * held[-1].nbytes + len(held[-1]) * bytes_a_row(timeline)
        if size > memory:  # DuckDB can spill a partition
            raise CannotSlide
    if not held:
        raise CannotSlide
    yield pa.concat_batches(held)


def _write_results(partitions: Iterator[pa.RecordBatch], timeline: Timeline, path: Path, workspace: Workspace) -> None:
    results = (slide(rows, timeline, workspace.check) for rows in partitions)
    result = next(results)
    with pa.ipc.new_stream(str(path), result.schema) as writer:
        while result is not None:
            writer.write_table(pa.table(result), 2 * _BATCH_ROWS)
            del result  # or two giant partitions would be held at once
            result = next(results, None)
