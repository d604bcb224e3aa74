import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.errors import DataError
from engine.schema import Column, Source
from engine.sources import describe, expand


def test_a_pattern_expands_in_natural_order_whatever_the_case(database, tmp_path):
    (tmp_path / "t.csv").write_text("Title\nV[10,v[2,V[x,v[0,other\n1,2,3,4,5\n")
    source = Source("t", (Column("V[*", "DOUBLE", True), Column("v[0", "BIGINT")))
    assert expand(database, source, [tmp_path / "t.csv"]).columns == (
        *(Column(name, "DOUBLE", True) for name in ("V[2", "V[10", "V[x")),
        Column("v[0", "BIGINT"),
    )


def test_a_pattern_must_match(load):
    with pytest.raises(DataError, match=r'no column "v_\*"'):
        load("x\n1\n", {"v_*": "DOUBLE"})


def test_described_types_lose_nothing(database, load, tmp_path):
    columns = {
        "id": ("BIGINT", "1", "\\N"),
        "zip": ("VARCHAR", "10", "007"),
        "long": ("VARCHAR", "1", "1" * 20),
        "price": ("DOUBLE", "1", "2,5"),
        "day": ("DATE", "01.02.2024", "13.02.2024"),
        "unsure": ("VARCHAR", "01.02.2024", "02.02.2024"),
        "at": ("TIMESTAMP", "2024-01-01", "2024-01-01 10:00"),
        "paid": ("BOOLEAN", "True", "False"),
        "country": ("VARCHAR", "NA", "NA"),
    }
    _, first, last = (";".join(row) for row in zip(*columns.values(), strict=True))
    path = tmp_path / "data" / "t.csv"
    path.write_text(f"Report\n;{';'.join(columns)};\n" + f"0;{first};\n" * 3000 + f"1;{last};\n")
    types = {column.name: column.type for column in describe(database, [path]).columns}
    assert types == {name: column[0] for name, column in columns.items()}
    assert len(load(None, types)) == 3001


def test_parquet_is_described_in_the_usual_types(database, tmp_path):
    table = {
        "n": pa.array([1], pa.int8()),
        "code": ["12"],
        "day": ["2024-01-31"],
        "at": pa.array([0], pa.timestamp("ns", "UTC")),
        "__index_level_0__": [0],
    }
    pq.write_table(pa.table(table), tmp_path / "t.parquet")
    types = [column.type for column in describe(database, [tmp_path / "t.parquet"]).columns]
    assert types == ["BIGINT", "VARCHAR", "DATE", "TIMESTAMP"]
