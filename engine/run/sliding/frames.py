"""Aggregates over the frames of sorted rows. A frame is the rows from `low` up to, but without, `high`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from engine.run.sliding.windows import CannotSlide, Edge, Frame, Timeline, Window

_ROOMY = 2**62  # whole numbers below this cannot overflow on the way
_HUGEINT = pa.opaque(pa.binary(16), "hugeint", "DuckDB")  # DuckDB would cast a decimal back by long division


def changes(rows: pa.RecordBatch, names: Sequence[str]) -> np.ndarray:
    """Which rows differ from the one before in any of these columns. The first does, and nulls equal each other."""
    changed = np.zeros(len(rows), bool)
    changed[0] = True
    for column in map(rows.column, names):
        after, before = column[1:], column[:-1]
        differs = pc.coalesce(pc.not_equal(after, before), pc.xor(after.is_null(), before.is_null()))
        changed[1:] |= differs.to_numpy(zero_copy_only=False)
    return changed


def bytes_a_row(timeline: Timeline) -> int:
    """What `slide` holds besides its input: the results, each column's running totals, and one frame's workings."""
    values = {window.value for window in timeline.windows.values()}
    return 8 * (len(timeline.windows) + 2 * len(values) + 2 * len(timeline.orders) + 12)


def slide(rows: pa.RecordBatch, timeline: Timeline, check: Callable[[], None]) -> pa.RecordBatch:
    """The carried columns and the windows of `rows`, which hold whole partitions."""
    frames, columns = _Frames(rows, timeline), {name: rows.column(name) for name in timeline.carried}
    values = {
        value: _Values(rows.column(value) if value else pa.array(np.zeros(len(rows), bool)))
        for value in {window.value for window in timeline.windows.values()}
    }
    for frame, same_frame in _grouped(timeline.windows, lambda window: window.frame).items():
        low, high = frames.of(frame)
        for value, windows in _grouped(same_frame, lambda window: window.value).items():
            aggregates = _Aggregates(values[value], low, high)
            for name, window in windows.items():
                check()
                columns[name] = aggregates.of(window.aggregate)
    return pa.record_batch(columns)


def _grouped(windows: dict[str, Window], by: Callable[[Window], Any]) -> dict[Any, dict[str, Window]]:
    groups: dict[Any, dict[str, Window]] = {}
    for name, window in windows.items():
        groups.setdefault(by(window), {})[name] = window
    return groups


class _Frames:
    def __init__(self, rows: pa.RecordBatch, timeline: Timeline) -> None:
        self._rows, self._timeline = rows, timeline
        self._opens_partition = changes(rows, timeline.partitions)
        self._first = np.flatnonzero(self._opens_partition)[self._opens_partition.cumsum() - 1]
        self._groups: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def of(self, frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        high = np.maximum(self._edge(frame.end, frame.depth, True), self._first)
        if frame.excludes_group:
            high = np.minimum(high, self._edge(Edge("groups", 0), frame.depth, False))
        return np.minimum(np.maximum(self._edge(frame.start, frame.depth, False), self._first), high), high

    def _edge(self, edge: Edge, depth: int, is_end: bool) -> np.ndarray:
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


class _Values:
    """A column of integers, doubles, decimals or times. Arrow holds a hugeint as a decimal of 38 digits."""

    def __init__(self, column: pa.Array) -> None:
        self.scale, self.limit = 1, 2**63
        if pa.types.is_decimal(column.type) and column.type.precision <= 18:
            self.scale, self.limit = 10**column.type.scale, 10**18
            column = column.cast(pa.decimal64(18, column.type.scale))
        self.kind, self.is_float = column.type, pa.types.is_floating(column.type)
        self.is_wide = self.kind.bit_width == 128
        is_integer = self.kind.bit_width in (32, 64) and not self.is_float
        self._column = column.view(f"int{self.kind.bit_width}") if is_integer else column

    def filled(self, neutral: float) -> np.ndarray:
        return self._column.fill_null(neutral).to_numpy()

    @cached_property
    def counts(self) -> np.ndarray | None:
        """How many values come before each row, unless none is missing."""
        if not self._column.null_count:
            return None
        return _running_total(self._column.is_valid().to_numpy(zero_copy_only=False))

    @cached_property
    def totals(self) -> tuple[np.ndarray, int]:
        """The sum before each row, and the largest magnitude of a value."""
        return _running_total(values := self.filled(0)), _magnitude(values)

    def wide_sums(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """128-bit sums, added up as four digits of 32 bits."""
        column = self._column.fill_null(0)
        words = np.frombuffer(column.buffers()[1], np.uint32, 4 * len(column), 16 * column.offset).reshape(-1, 4)
        sums, carry = np.empty_like(words), np.zeros(len(words), np.int64)
        for place in range(4):
            totals = _running_total(words[:, place].astype(np.int32 if place == 3 else np.int64))  # the last is signed
            digits = totals[high] - totals[low] + carry
            sums[:, place], carry = digits, digits >> 32
        if _magnitude(digits) >= 2**30:  # near the end of 38 digits
            raise CannotSlide
        return sums


class _Aggregates:
    """One column's aggregates over one frame."""

    def __init__(self, values: _Values, low: np.ndarray, high: np.ndarray) -> None:
        self._values, self._low, self._high = values, low, high
        self._count = high - low if values.counts is None else values.counts[high] - values.counts[low]

    def of(self, aggregate: str) -> pa.Array:
        if aggregate == "count":
            return pa.array(self._count)
        kind = self._values.kind
        if aggregate == "avg":  # DuckDB divides whole numbers in extended precision
            divisor = np.maximum(self._count, 1).astype(float if self._values.is_float else np.longdouble)
            kind, result = pa.float64(), (self._sum / (divisor * self._values.scale)).astype(float)
        else:
            result = self._sum if aggregate == "sum" else self._extreme(aggregate == "max")
        if kind == pa.decimal128(38, 0):
            kind = _HUGEINT
        validity = np.packbits(self._count > 0, bitorder="little")
        return pa.Array.from_buffers(kind, len(result), [pa.py_buffer(validity), pa.py_buffer(result)])

    @cached_property
    def _sum(self) -> np.ndarray:
        if self._values.is_wide:
            return self._values.wide_sums(self._low, self._high)
        if self._values.is_float:  # a difference of running totals would lose small values to large ones before them
            return _folded(np.add, self._values.filled(0), 0, self._low, self._high)
        totals, largest = self._values.totals
        if largest * int(self._count.max()) >= self._values.limit:
            raise CannotSlide
        return totals[self._high] - totals[self._low]  # exact, even where the running total has wrapped around

    def _extreme(self, greatest: bool) -> np.ndarray:
        half = 2 ** (self._values.kind.bit_width - 1)
        least, most = (-np.inf, np.nan) if self._values.is_float else (-half, half - 1)  # DuckDB sorts NaN last
        combine, neutral = (np.maximum, least) if greatest else (np.fmin, most)
        return _folded(combine, self._values.filled(neutral), neutral, self._low, self._high)


def _running_total(values: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], values.cumsum(dtype=np.int64)])


def _magnitude(values: np.ndarray) -> int:
    return max(int(values.max()), -int(values.min()))


def _folded(combine: np.ufunc, values: np.ndarray, neutral: float, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """Combine each frame from runs of 1, 2, 4... rows. `runs[i]` covers `width` rows from row i."""
    result, lengths = np.full(len(values), neutral, values.dtype), high - low
    runs, width, longest = values, 1, lengths.max()
    with np.errstate(all="ignore"):
        while width <= longest:
            if combine is np.add:  # one run for each bit of the length
                rows = np.flatnonzero((lengths & width) != 0)
                result[rows] += runs[low[rows] + (lengths[rows] & (width - 1))]
            else:  # an extreme may see a row twice, so two overlapping runs do
                rows = np.flatnonzero((width <= lengths) & (lengths < 2 * width))
                result[rows] = combine(runs[low[rows]], runs[high[rows] - width])
            runs, width = combine(runs[:-width], runs[width:]), 2 * width
    return result
