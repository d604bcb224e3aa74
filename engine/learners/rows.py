"""Training rows in key order, streamed from parquet, with only labels and the like held in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from engine.learners.layout import Layout, codes
from engine.learners.specs import Columns, Supervised
from engine.learners.survey import is_positive
from engine.sql import identifier, identifiers, literal
from engine.workspace import Workspace

_WIDE = 100  # columns; DuckDB cannot sort such rows in little memory, so it sorts their keys and we place them


@dataclass(frozen=True)
class Rows:
    layout: Layout
    file: Path  # the features, as float64, a row after a row
    positions: np.ndarray  # which rows of the file these are, ascending
    label: np.ndarray
    weight: np.ndarray
    group: np.ndarray
    fold: np.ndarray
    query: np.ndarray
    lateness: np.ndarray  # early stopping holds out the rows that have the most
    check: Callable[[], None]

    def __len__(self) -> int:
        return len(self.positions)

    def where(self, kept: np.ndarray) -> Self:
        if kept.all():
            return self
        arrays = {name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)

    def list_sizes(self) -> np.ndarray:
        starts = np.flatnonzero(self.query[1:] != self.query[:-1]) + 1
        return np.diff([0, *starts, len(self)])

    def read(self, rows: slice) -> np.ndarray:
        """The features of some of the rows."""
        wanted, width, block = self.positions[rows], len(self.layout.features), self.layout.batch_rows
        matrix, filled = np.empty((len(wanted), width)), 0
        with self.file.open("rb") as file:
            while filled < len(wanted):
                self.check()
                first = int(wanted[filled])
                end = int(np.searchsorted(wanted, first + block))
                file.seek(first * width * 8)
                span = np.fromfile(file, count=(int(wanted[end - 1]) - first + 1) * width).reshape(-1, width)
                matrix[filled:end] = span if len(span) == end - filled else span[wanted[filled:end] - first]
                filled = end
        return matrix

    def batches(self) -> Iterator[slice]:
        size = self.layout.batch_rows
        return (slice(start, start + size) for start in range(0, len(self), size))


def stage(
    model: Supervised,
    layout: Layout,
    table: str,
    columns: Columns,
    key: tuple[str, ...],
    groups: range,
    workspace: Workspace,
) -> Rows:
    """Sample, sort and encode the rows of some groups, and leave their features in a scratch file."""
    database, label = workspace.database, identifier(model.label)
    unit = identifier(model.query) if model.query else identifiers(key)
    conditions, share = [f"{label} is not null"], "1"
    if model.group:
        column, values = identifier(model.group), [layout.groups[index] for index in groups]
        listed = ", ".join(f"{literal(value)}::{columns[model.group]}" for value in values)
        conditions.append(f"({column} in ({listed})" + (f" or {column} is null)" if None in values else ")"))
    if min(layout.keep_positives, layout.keep_others) < 1:
        share = f"if({is_positive(model)}, {literal(layout.keep_positives)}, {literal(layout.keep_others)})"
        conditions.append(f"hash(hash({unit}, 'max_rows')) / 2 ** 64 < {share}")
    rows = f"({table}) where {' and '.join(conditions)}"
    order = identifiers(dict.fromkeys(name for name in (model.group, model.query, *key) if name))
    places = None
    if len(layout.features) > _WIDE:
        numbered = f"select {order}, row_number() over () - 1 as __row from {rows}"
        places = np.argsort(database.arrow(f"select __row from ({numbered}) order by {order}").column(0).to_numpy())

    def text(name: str | None) -> str:
        return f"{identifier(name)}::varchar" if name else "null::varchar"

    as_of = identifier(model.as_of) if model.as_of else ""
    is_dated = model.as_of and columns[model.as_of].startswith(("DATE", "TIMESTAMP"))
    lateness = (f"epoch({as_of})" if is_dated else as_of) or f"hash(hash({unit}, 'early_stopping'))"
    extras = {
        "label": text(model.label) if layout.classes else f"{label}::double",
        "weight": f"({identifier(model.weight) if model.weight else 1}::double / {share})::float",
        "group": text(model.group),
        "fold": text(model.fold),
        "query": f"hash({identifier(model.query)})" if model.query else "0::tinyint",
        "lateness": f"coalesce({lateness}::double, '-inf')" if model.early_stopping else "0::tinyint",
    }
    known: dict[str, list] = {"group": layout.groups, "fold": layout.folds}
    if layout.classes:
        known["label"] = layout.classes
    selected = ", ".join(f"{value} as __{name}" for name, value in extras.items())
    query = f"select {layout.select_features()}, {selected} from {rows}" + f" order by {order}" * (places is None)

    path = workspace.scratch / "features"
    pieces: dict[str, list[np.ndarray]] = {name: [] for name in extras}
    with path.open("wb") as file:
        start = 0
        for batch in database.batches(query, layout.batch_rows):
            workspace.check()
            if places is None:
                file.write(layout.matrix(batch).data)
            else:
                for place, row in zip(places[start : start + len(batch)], layout.matrix(batch), strict=True):
                    file.seek(place * row.nbytes)
                    file.write(row.data)
            start += len(batch)
            for name, found in pieces.items():
                values = batch.column(f"__{name}")
                found.append(codes(values, known[name]) if name in known else values.to_numpy().copy())
    arrays = {name: np.concatenate(pieces.pop(name) or [np.empty(0)]) for name in extras}
    if places is not None:
        arrays = {name: values[np.argsort(places)] for name, values in arrays.items()}
    return Rows(layout, path, np.arange(len(arrays["label"])), check=workspace.check, **arrays)
