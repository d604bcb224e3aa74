"""Apply trained models to a table, a batch at a time."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from engine.learners.checking import library
from engine.learners.fitting import Member
from engine.learners.layout import Layout, codes, member_name
from engine.learners.specs import Supervised
from engine.sql import identifier, identifiers
from engine.workspace import Workspace

REASONS = 5


class Ensemble:
    """All the models of one declaration. Each row is scored by those of its group that did not train on its fold."""

    def __init__(self, model: Supervised, files: dict[str, Path], threads: int) -> None:
        layout, stems = Layout.load(files), {path.stem: path for path in files.values()}
        self.model, self.layout, self.threads = model, layout, threads
        # Through `self` this would be a cycle, and the models would outlive their unit until Python collects it.
        self._load = lru_cache(2048)(lambda name: library(model).load(stems[name], layout))

    def average(
        self, batch: pa.RecordBatch, ask: Callable[[Member, np.ndarray], np.ndarray], *shape: int
    ) -> np.ndarray:
        matrix, folds = self.layout.matrix(batch), len(self.layout.folds)
        row_groups = codes(batch.column("__group"), self.layout.groups)
        teams = row_groups.astype(np.int64) * (folds + 1) + codes(batch.column("__fold"), self.layout.folds) + 1
        order = np.argsort(teams, kind="stable")
        result = np.full((len(batch), *shape), np.nan)
        for rows in np.split(order, np.flatnonzero(np.diff(teams[order])) + 1):
            group, fold = divmod(int(teams[rows[0]]), folds + 1)
            if group >= 0:
                names = [
                    member_name(group, left_out, seed)
                    for left_out in ([fold - 1] if fold else range(folds or 1))
                    for seed in range(self.model.seeds)
                ]
                features = matrix if len(rows) == len(batch) else matrix[rows]
                total = sum(np.asarray(ask(self._load(name), features), float) for name in names)
                result[rows] = np.reshape(total, (len(rows), *shape)) / len(names)
        return result

    def predictions(self, batch: pa.RecordBatch) -> np.ndarray:
        """A row for each row, and a column for each class; one column when there are no classes."""
        classes = len(self.layout.classes) or 1
        return self.average(batch, lambda member, matrix: member.predict(matrix, self.threads), classes)

    def scores(self, batch: pa.RecordBatch, carried: pa.Table) -> pa.Table:
        predicted = self.predictions(batch)
        unscored = np.isnan(predicted[:, 0])
        table = carried.append_column("score", pa.array(predicted.max(axis=1), mask=unscored))
        if not self.layout.classes:
            return table
        classes, (rows, count) = pa.array(self.layout.classes), predicted.shape
        offsets = np.arange(rows + 1, dtype=np.int32) * count
        probabilities = pa.MapArray.from_arrays(offsets, classes.take(np.tile(range(count), rows)), predicted.ravel())
        likeliest = classes.take(pa.array(predicted.argmax(axis=1), mask=unscored))
        return table.append_column("prediction", likeliest).append_column("probabilities", probabilities)

    def reasons(self, batch: pa.RecordBatch, carried: pa.Table) -> pa.Table:
        rows, width, classes = len(batch), len(self.layout.features), len(self.layout.classes) or 1
        parts = self.average(batch, lambda member, matrix: member.contributions(matrix, self.threads), classes, width)
        parts = parts[np.arange(rows), self.predictions(batch).argmax(axis=1) if classes > 1 else 0]
        strongest = np.argsort(-np.abs(parts), axis=1, kind="stable")[:, :REASONS]
        row, position = (axis.ravel() for axis in np.indices(strongest.shape))
        feature = strongest.ravel()
        values = pa.concat_arrays([batch.column(f"__value_{index}") for index in range(width)])
        columns = {
            "position": pa.array(position + 1, pa.int32()),
            "feature": pa.array(list(self.layout.features)).take(feature),
            "value": values.take(feature * rows + row),
            "contribution": pa.array(parts[row, feature]),
        }
        table = carried.take(row)
        for name, column in columns.items():
            table = table.append_column(name, column)
        return table


def write_rows(
    model: Supervised,
    output: str,
    files: dict[str, Path],
    table: str,
    carried: list[str],
    workspace: Workspace,
    folder: Path,
) -> dict[Path, int]:
    """Write `scores` or `reasons` for a table that has rows."""
    ensemble = Ensemble(model, files, workspace.threads)
    layout = ensemble.layout
    selected = [layout.select_features(), identifiers(carried)]
    for role, name in (("group", model.group), ("fold", model.fold)):
        selected.append(f"{identifier(name) if name in carried else 'null'}::varchar as __{role}")
    if output == "reasons":
        selected += [f"{identifier(name)}::varchar as __value_{index}" for index, name in enumerate(layout.features)]
    batch_rows = max(256, layout.batch_rows // max(1, len(layout.classes)) // (8 if output == "reasons" else 1))
    make = ensemble.scores if output == "scores" else ensemble.reasons
    path, rows, strangers, writer = folder / "part.parquet", 0, 0, None
    try:
        for batch in workspace.database.batches(f"select {', '.join(selected)} from ({table})", batch_rows):
            workspace.check()
            result = make(batch, pa.Table.from_batches([batch.select(carried)]))
            writer = writer or pq.ParquetWriter(str(path), result.schema, use_dictionary=carried)
            writer.write_table(result)
            rows += len(result)
            strangers += result["score"].null_count if output == "scores" else 0
    finally:
        if writer:
            writer.close()
    if strangers:
        workspace.notes.append(f"rows whose {model.group} was not seen in training have a null score.")
    return {path: rows} if rows else {}


def write_importances(files: dict[str, Path], workspace: Workspace, folder: Path) -> dict[Path, int]:
    features = list(Layout.load(files).features)
    gains = np.sum([json.loads(files[name].read_bytes()) for name in sorted(files) if name.startswith("gains")], axis=0)
    path = folder / "part.parquet"
    pq.write_table(pa.table({"feature": features, "importance": gains / (gains.sum() or 1)}), str(path))
    return {path: len(features)}
