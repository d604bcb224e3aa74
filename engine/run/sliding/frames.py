"""Aggregates over the frames of sorted rows. A frame is the rows from `low` up to, but without, `high`."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.run.sliding.windows import CannotSlide, Edge, Timeline, Window

_ROOMY = 2**62  # whole numbers below this cannot overflow on the way


def changes(rows: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    """Which rows differ from the one before in any of these columns. The first does, and nulls equal each other."""
    changed = np.zeros(len(rows), bool)
    changed[0] = True
    for column in map(rows.column, names):
        after, before = column[1:], column[:-1]
        differs = pc.coalesce(pc.not_equal(after, before), pc.xor(after.is_null(), before.is_null()))
        changed[1:] |= differs.to_numpy(zero_copy_only=False)
    return changed


def slide(rows: pa.RecordBatch, timeline: Timeline) -> pa.RecordBatch:
    """The carried columns and the windows of `rows`, which hold whole partitions."""
    frames = _Frames(rows, timeline)
    columns = {name: rows.column(name) for name in timeline.carried}
    values = {window.value: None for window in timeline.windows.values()}
    for value in values:
        aggregates = _Aggregates(rows.column(value) if value else None)
        for name, window in timeline.windows.items():
            if window.value == value:
                columns[name] = aggregates.over(window.aggregate, *frames.of(window))
    return pa.record_batch(columns).select([*timeline.carried, *timeline.windows])


class _Frames:
    def __init__(self, rows: pa.RecordBatch, timeline: Timeline) -> None:
        self._rows, self._timeline = rows, timeline
        self._opens_partition = changes(rows, timeline.partitions)
        self._first = np.flatnonzero(self._opens_partition)[self._opens_partition.cumsum() - 1]
        self._groups: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._edges: dict[tuple[Edge, int, bool], np.ndarray] = {}

    def of(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        low, high = self._edge(window.start, window.depth, False), self._edge(window.end, window.depth, True)
        if window.excludes_group:
            high = np.minimum(high, self._edge(Edge("groups", 0), window.depth, False))
        return np.minimum(low, high), high

    def _edge(self, edge: Edge, depth: int, is_end: bool) -> np.ndarray:
        if (edge, depth, is_end) not in self._edges:
            self._edges[edge, depth, is_end] = np.maximum(self._unclamped(edge, depth, is_end), self._first)
        return self._edges[edge, depth, is_end]

    def _unclamped(self, edge: Edge, depth: int, is_end: bool) -> np.ndarray:
        if edge.unit == "all":
            return self._first
        if edge.unit == "rows":
            return np.arange(len(self._rows)) - (edge.back - is_end)
        if edge.unit == "range":
            axis = self._axis(edge.back)
            return axis.searchsorted(axis - edge.back, "right" if is_end else "left")
        if depth not in self._groups:
            opens = self._opens_partition | changes(self._rows, self._timeline.orders[:depth])
            self._groups[depth] = opens.cumsum() - 1, np.flatnonzero(np.append(opens, True))
        group, starts = self._groups[depth]
        return starts.take(group - (edge.back - is_end), mode="clip")

    def _axis(self, reach: int) -> np.ndarray:
        """All partitions on one line, to be searched at once. Gaps that no frame can cross shrink to just that."""
        column = self._rows.column(self._timeline.axis)
        if column.null_count or _magnitude(times := column.to_numpy()) >= _ROOMY:
            raise CannotSlide
        gaps = np.minimum(np.diff(times, prepend=times[0]), reach + 1)
        gaps[self._opens_partition] = reach + 1
        if gaps.sum(dtype=float) >= _ROOMY:
            raise CannotSlide
        return gaps.cumsum()


class _Aggregates:
    """One column's aggregates. Its values are 64-bit integers, doubles or times."""

    def __init__(self, column: pa.Array | None) -> None:
        self._time = column.type if column is not None and pa.types.is_temporal(column.type) else None
        self._column = column.view(f"int{self._time.bit_width}") if column is not None and self._time else column

    def over(self, aggregate: str, low: np.ndarray, high: np.ndarray) -> pa.Array:
        count = high - low if self._present is None else self._present[high] - self._present[low]
        if aggregate == "count":
            return pa.array(count)
        if aggregate in ("min", "max"):
            result = self._extreme(aggregate == "max", low, high)
        else:
            result = self._sum(low, high)
        if aggregate == "avg":  # DuckDB divides whole numbers in extended precision
            exact = result if self._is_float else result.astype(np.longdouble)
            result = (exact / np.maximum(count, 1)).astype(float)
        validity = pa.py_buffer(np.packbits(count > 0, bitorder="little"))  # ten times as fast as a mask
        kind = self._time or pa.from_numpy_dtype(result.dtype)
        return pa.Array.from_buffers(kind, len(result), [validity, pa.py_buffer(result)])

    @cached_property
    def _present(self) -> np.ndarray | None:
        if self._column is None or not self._column.null_count:
            return None
        return _running_total(self._column.is_valid().to_numpy(zero_copy_only=False))

    @cached_property
    def _is_float(self) -> bool:
        return self._column is not None and pa.types.is_floating(self._column.type)

    @cached_property
    def _totals(self) -> tuple[np.ndarray, int]:
        values = self._filled(0)
        return _running_total(values), _magnitude(values)

    def _filled(self, neutral: float) -> np.ndarray:
        assert self._column is not None
        return self._column.fill_null(neutral).to_numpy()

    def _sum(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        if self._is_float:  # a difference of running totals would lose small values to large ones outside the frame
            return _folded(np.add, self._filled(0), 0, low, high)
        totals, largest = self._totals
        if largest * int((high - low).max()) >= 2**63:
            raise CannotSlide
        return totals[high] - totals[low]  # exact, even where the running total has wrapped around

    def _extreme(self, greatest: bool, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        assert self._column is not None
        half = 2 ** (self._column.type.bit_width - 1)
        least, most = (-np.inf, np.nan) if self._is_float else (-half, half - 1)  # to DuckDB, NaN is the greatest
        combine, neutral = (np.maximum, least) if greatest else (np.fmin, most)
        return _folded(combine, self._filled(neutral), neutral, low, high)


def _running_total(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], values.cumsum()])


def _magnitude(values: np.ndarray) -> int:
    return max(int(values.max()), -int(values.min()))


def _folded(combine: np.ufunc, values: np.ndarray, neutral: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Combine each frame from runs of 1, 2, 4... rows: one run for each bit of its length."""
    result, lengths = np.full(len(values), neutral, values.dtype), high - low
    runs, width, longest = values, 1, lengths.max()
    with np.errstate(all="ignore"):
        while width <= longest:
            rows = np.flatnonzero((lengths & width) != 0)
            result[rows] = combine(result[rows], runs[low[rows] + (lengths[rows] & (width - 1))])
            runs, width = combine(runs[:-width], runs[width:]), 2 * width
    return result
