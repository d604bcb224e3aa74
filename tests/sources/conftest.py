from itertools import count

import pyarrow.parquet as pq
import pytest

from engine.database import Database
from engine.schema import Column, Source
from engine.sources import convert, expand, find_files


@pytest.fixture(scope="session")
def database():
    with Database() as database:
        yield database


@pytest.fixture
def load(database, tmp_path, monkeypatch):
    """Read data/t.* as the given columns, of which `id!` is required. Text or bytes are saved there first."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    numbers = count()

    def load(content, columns, file="t.csv", **options):
        if content is not None:
            (tmp_path / "data" / file).write_bytes(content.encode() if isinstance(content, str) else content)
        declared = tuple(Column(name.rstrip("!"), type_, name.endswith("!")) for name, type_ in columns.items())
        source = Source("t", declared, **options)
        files = find_files(tmp_path / "data", source)
        source = expand(database, source, files) if any("*" in name for name in columns) else source
        out = tmp_path / f"out [{next(numbers)}]'s"
        out.mkdir()
        written = convert(database, source, files, out)
        assert set(out.iterdir()) <= set(written)
        names = [column.name for column in source.columns]
        tables = [pq.ParquetFile(path).read(names) for path in written]
        return [tuple(row[name] for name in names) for table in tables for row in table.to_pylist()]

    return load
