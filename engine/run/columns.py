"""Join the results of `for each column` side by side.

Hundreds of hash joins would not fit in memory. Each run is sorted by the key instead, and the runs are zipped
together a batch at a time.
"""

from pathlib import Path

from engine.database import ROW_GROUP_CELLS, Database
from engine.errors import DataError
from engine.sql import identifiers
from engine.workspace import Workspace


def write_column(database: Database, query: str, key: tuple[str, ...], width: int, path: Path) -> int:
    """Write one run in batches that are short enough to hold for all `width` columns at once."""
    import pyarrow as pa

    batches = database.batches(f"{query} order by {identifiers(key)}", max(2048, 2 * ROW_GROUP_CELLS // width))
    rows = 0
    with pa.ipc.new_file(str(path), batches.schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
            rows += len(batch)
    return rows


def join_columns(
    runs: dict[str, Path], key: tuple[str, ...], place: str, workspace: Workspace, folder: Path
) -> dict[Path, int]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def read(path: Path, index: int) -> pa.Table:
        with pa.OSFile(str(path)) as file:  # opened for each batch, since few systems allow so many open files
            reader = pa.ipc.open_file(file)
            batches = [reader.get_batch(index)] if index < reader.num_record_batches else []
            return pa.Table.from_batches(batches, reader.schema)

    def zipped(index: int) -> pa.Table:
        workspace.check()
        first = next(iter(runs))
        keys = read(runs[first], index).select(key)
        columns = {name: keys[name] for name in key}
        for column, path in runs.items():
            run = read(path, index)
            if not run.select(key).equals(keys):
                raise DataError(f"{place}: the runs for {first} and {column} yield different keys. Keep every row.")
            columns |= {f"{column}_{name}": run[name] for name in run.column_names if name not in key}
        return pa.table(columns)

    path, index, rows = folder / "part.parquet", 0, 0
    batch = zipped(0)
    with pq.ParquetWriter(str(path), batch.schema, use_dictionary=False) as writer:
        while len(batch):
            writer.write_table(batch)
            rows, index = rows + len(batch), index + 1
            batch = zipped(index)
    return {path: rows}
