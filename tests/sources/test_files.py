import subprocess
import sys
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from engine.errors import DataError


def save(files):
    for name, content in files.items():
        path = Path("data", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content) if isinstance(content, str) else pq.write_table(pa.table(content), path)


def test_an_absent_source_is_empty_only_if_optional(load):
    assert load(None, {"x": "BIGINT"}, optional=True) == []
    with pytest.raises(DataError, match=r"data/t\.csv is missing"):
        load(None, {"x": "BIGINT"})


@pytest.mark.parametrize(
    ("names", "message"),
    [(["t.csv", "T.parquet"], "could both be"), (["t.xlsx"], "Save it as CSV"), (["t/a.csv", "t/a.parquet"], "both")],
)
def test_no_file_is_passed_over_in_silence(load, names, message):
    save(dict.fromkeys(names, "x\n1\n"))
    with pytest.raises(DataError, match=message):
        load(None, {"x": "BIGINT"}, optional=True)


def test_a_spark_folder_supplies_its_partition_columns(load):
    save({"t/_SUCCESS": "", "t/.a.crc": "", "t/day=2024-01-31/a.parquet": {"x": [1]}})
    save({"t/day=__HIVE_DEFAULT_PARTITION__/a.parquet": {"x": [2.0]}})
    assert load(None, {"x": "BIGINT", "day": "DATE"}) == [(1, date(2024, 1, 31)), (2, None)]


def test_the_parts_of_a_folder_are_one_table(load):
    save({"t/a[1].csv": "x,day\n1,01/02/2024\n", "t/b.csv": "", "t/c.csv": "day;x\n13/02/2024;1\n"})
    assert load(None, {"x": "BIGINT", "day": "DATE"}) == [(1, date(2024, 2, 1)), (1, date(2024, 2, 13))]
    with pytest.raises(DataError, match=r"a\[1\].csv, line 2.*\n.*c.csv, line 2"):
        load(None, {"x": "BIGINT"}, keys=(("x",),))


def test_importing_the_reader_loads_no_heavy_library():
    code = "import sys, engine.sources; print({'numpy', 'pyarrow', 'duckdb', 'ibis'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
