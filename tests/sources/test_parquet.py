from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.errors import DataError
from engine.schema import Column, Source
from engine.sources import convert

NOON = datetime(2024, 1, 31, 12)
NOON_NANOSECONDS = 1_706_702_400 * 10**9


@pytest.mark.parametrize(
    ("given", "type_", "values"),
    [
        (pa.array([3.0, float("nan")]), "BIGINT", [3, None]),
        (pa.array([0.5, float("nan")]), "DOUBLE", [0.5, None]),
        (pa.array([119.0]), "VARCHAR", ["119"]),
        (pa.array([0.1]), "DECIMAL(9,2)", [Decimal("0.1")]),
        (pa.array([Decimal("0.1")], pa.decimal128(38, 18)), "DOUBLE", [0.1]),
        (pa.array([True]), "TINYINT", [1]),
        (pa.array([None]), "TIMESTAMP", [None]),
        (pa.array([" a"]).dictionary_encode(), "VARCHAR", [" a"]),
        (pa.array([b"a"]), "VARCHAR", ["a"]),
        (pa.array(["31/01/2024", "01/02/2024"]), "DATE", [date(2024, 1, 31), date(2024, 2, 1)]),
        (pa.array([NOON.date()]), "TIMESTAMP", [datetime(2024, 1, 31)]),
        (pa.array([NOON_NANOSECONDS], pa.timestamp("ns")), "TIMESTAMP", [NOON]),
        (pa.array([NOON_NANOSECONDS], pa.timestamp("ns", "Europe/Moscow")), "TIMESTAMP", [NOON]),
    ],
)
def test_another_type_is_cast_when_nothing_is_lost(load, given, type_, values):
    pq.write_table(pa.table({"file_index": given, "x": given}), "data/t.parquet")
    assert load(None, {"X": type_}) == [(value,) for value in values]


@pytest.mark.parametrize(
    ("given", "type_"),
    [
        (pa.array([1.0, 1.5]), "BIGINT"),
        (pa.array([1.0, 2.0**53]), "BIGINT"),
        (pa.array([1, 2**53 + 1]), "DOUBLE"),
        (pa.array([1, 300]), "TINYINT"),
        (pa.array([1.0, float("-inf")]), "DOUBLE"),
        (pa.array([None, 1_706_702_400]), "TIMESTAMP"),
        (pa.array([0, NOON_NANOSECONDS], pa.timestamp("ns")), "DATE"),
        (pa.array([0, 1], pa.timestamp("ns")), "TIMESTAMP"),
        (pa.array([0, 1], pa.timestamp("ns", "UTC")), "TIMESTAMP"),
    ],
)
def test_a_cast_that_would_lose_something_is_refused(load, given, type_):
    pq.write_table(pa.table({"x": given}), "data/t.parquet")
    with pytest.raises(DataError, match=r"data/t\.parquet, row 2: x is"):
        load(None, {"x": type_})


def test_spark_and_polars_timestamps_read_alike(load):
    pq.write_table(pa.table({"x": [NOON]}), "data/t.parquet", use_deprecated_int96_timestamps=True)
    assert load(None, {"x": "TIMESTAMP"}) == [(NOON,)]
    pl.DataFrame({"x": [NOON]}).write_parquet("data/t.parquet")
    assert load(None, {"x": "TIMESTAMP"}) == [(NOON,)]


def test_parquet_that_fits_is_checked_and_left_in_place(database, tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"spare": ["a", "b"], "x": [1, 1]}), path)
    assert convert(database, Source("t", (Column("x", "BIGINT"),)), [path], tmp_path) == [path]
    with pytest.raises(DataError, match=r'row 1: x is "1", a key that is repeated'):
        convert(database, Source("t", (Column("x", "BIGINT"),), keys=(("x",),)), [path], tmp_path)


@pytest.mark.parametrize("damage", [lambda whole: whole[:-20], lambda whole: whole[:4] + b"\xff" * 40 + whole[44:]])
def test_damaged_parquet_is_named(load, tmp_path, damage):
    pq.write_table(pa.table({"x": [0.5] * 100}), tmp_path / "whole")
    with pytest.raises(DataError, match=r"data/t\.parquet cannot be read as parquet"):
        load(damage((tmp_path / "whole").read_bytes()), {"x": "DOUBLE"}, file="t.parquet")
