"""The units that fit a model and write its tables. A learner is sized before it starts."""

import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from engine.files import digest
from engine.learners import als, fitting, scoring
from engine.learners.checking import library
from engine.learners.layout import Layout
from engine.learners.specs import Als, Columns, Supervised
from engine.learners.survey import survey
from engine.run.binding import no_rows
from engine.run.jobs import Context, Job, gathered
from engine.run.tables import Table
from engine.run.units import Unit
from engine.sql import identifier
from engine.task.graph import Node
from engine.workspace import Workspace

_GROUPS_A_UNIT = 10
_CELLS_A_UNIT = 2_000_000
_BYTES_A_STAGED_ROW = 48  # its label, weight, fold and so on
_ROWS_A_UNIT = range(20_000, 4_000_000)


def build_fit(node: Node, inputs: dict[str, Table], context: Context) -> Job:
    assert node.model
    if isinstance(node.model, Als):
        return _fit_als(node, node.model, inputs["train"], context)
    return _fit_supervised(node, node.model, inputs["train"], context)


def _fit_supervised(node: Node, model: Supervised, train: Table, context: Context) -> Job:
    features, key = context.binder.shape(node).columns, context.binder.shape(node.inputs["train"]).key
    place = f"model {node.label}"
    surveyed = yield [Unit("survey", partial(survey, model, train.sql, features, place))]
    layout = Layout.load(gathered({}, surveyed).files)
    units, batches = [], list(_group_batches(layout))
    for groups in batches:
        sizes = [layout.group_rows[group] for group in groups]
        copies = 2 if model.fold or model.early_stopping else 1
        need = library(model).memory(model, layout, max(sizes)) + sum(sizes) * _BYTES_A_STAGED_ROW * copies
        mend = "set max_rows on the model, or give it fewer features"
        context.limits.require(need, f"{place}, with {max(sizes):,} rows of {len(features):,} features,", mend)
        work = partial(fitting.fit, model, layout, train.sql, train.columns, key, groups, place)
        parallel = len(batches) == 1 and sum(sizes) * len(features) > 500_000 and model.learner == "lightgbm"
        units.append(Unit(f"groups-{groups[0]}", work, need, parallel, mend=mend))
    return gathered({}, [*surveyed, *(yield units)])


def _group_batches(layout: Layout) -> Iterator[range]:
    start = 0
    for group in range(len(layout.groups)):
        cells = sum(layout.group_rows[start : group + 1]) * len(layout.features)
        if group > start and (cells > _CELLS_A_UNIT or group - start == _GROUPS_A_UNIT):
            yield range(start, group)
            start = group
    yield range(start, len(layout.groups))


def _fit_als(node: Node, model: Als, train: Table, context: Context) -> Job:
    counts = ", ".join(f"approx_count_distinct({identifier(name)})" for name in (model.user, model.item))
    with context.planning() as database:
        users, items = database.rows(f"select {counts} from ({train.sql})")[0]
    need, place = als.memory(model, users, items, train.rows), f"model {node.label}"
    mend = f"give the model fewer factors, or leave rare users and items out of {model.train}"
    context.limits.require(need, f"{place}, with about {users:,} users and {items:,} items,", mend)
    work = partial(als.fit, model, train.sql, place)
    return gathered({}, (yield [Unit("whole", work, need, parallel=train.rows > 2_000_000, mend=mend)]))


def build_apply(node: Node, inputs: dict[str, Table], context: Context) -> Job:
    assert node.model
    model, files, columns = node.model, inputs["model"].files, context.binder.shape(node).columns
    rows = inputs.get("rows")
    if rows and not rows.rows:
        units = [Unit("whole", partial(_write_empty, columns))]
    elif isinstance(model, Als):
        need = sum(path.stat().st_size for path in files.values()) + 40 * 10**6
        shares = [(rows.sql if rows else "", range(0))]
        if rows and node.output == "candidates":
            size = als.USERS_A_UNIT
            shares = [(rows.sql, range(start, start + size)) for start in range(0, rows.rows, size)]
        elif rows:
            shares = [(chunk.sql, range(0)) for chunk in _chunks(rows, context)]
        units = [
            Unit(f"rows-{digest(share)}", partial(als.apply, model, node.output, files, *share), need)
            for share in shares
        ]
    elif rows:
        carried = model.carried(rows.columns, context.binder.shape(node.inputs["rows"]).key)
        write = partial(scoring.write_rows, model, node.output, files)
        units = [
            Unit(f"rows-{digest(chunk.sql)}", partial(write, chunk.sql, carried), 50 * 10**6)
            for chunk in _chunks(rows, context)
        ]
    else:
        units = [Unit("whole", partial(scoring.write_importances, files))]
    return gathered(columns, (yield units))


def _chunks(rows: Table, context: Context) -> Iterator[Table]:
    pieces = context.workers * math.ceil(rows.rows / _ROWS_A_UNIT.stop / context.workers)
    return rows.chunks(max(_ROWS_A_UNIT.start, math.ceil(rows.rows / pieces / 2)))


def _write_empty(columns: Columns, workspace: Workspace, folder: Path) -> dict[Path, int]:
    return {folder / "part.parquet": workspace.database.write(no_rows(columns), folder / "part.parquet")}
