"""A DuckDB connection, through ibis, set up the one way the engine needs it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from engine.sql import literal

if TYPE_CHECKING:
    import pyarrow as pa

ROW_GROUP_ROWS = 122_880
ROW_GROUP_CELLS = 1_500_000  # a writer holds a row group in memory, so wide tables get shorter ones


class Database:
    """An in-memory database that holds views only. Queries pass through unchanged."""

    def __init__(self, memory: int = 10**9, threads: int = 1, spill: Path | None = None) -> None:
        import ibis  # slow, and a build with nothing to do never gets here

        self.memory = memory
        self.longest_group = ROW_GROUP_ROWS
        self.backend = ibis.duckdb.connect(
            temp_directory=spill,
            autoinstall_known_extensions=False,
            # Freed memory must leave the process promptly, since the budget counts resident pages.
            allocator_flush_threshold="16MB",
            allocator_bulk_deallocation_flush_threshold="16MB",
            threads=threads,
        )
        if spill is None:
            self.run("set temp_directory = ''")
        self.run(
            "set enable_progress_bar = false; set python_enable_replacements = false;"
            "set enable_external_file_cache = false; set parquet_metadata_cache = true; set TimeZone = 'UTC'"
        )
        self.resize(memory, threads)

    def resize(self, memory: int, threads: int) -> None:
        self.memory, self.threads = memory, threads
        self.run(f"set memory_limit = '{memory}B'; set threads = {threads}")

    def run(self, sql: str) -> Any:
        return self.backend.raw_sql(sql)

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.run(sql).fetchall()

    def value(self, sql: str) -> Any:
        return self.rows(sql)[0][0]

    def columns(self, query: str) -> dict[str, str]:
        """Each result column's type, found without running the query."""
        relation = self.backend.con.sql(query)
        return dict(zip(relation.columns, map(str, relation.types), strict=True))

    def arrow(self, query: str) -> "pa.Table":
        return self.run(query).to_arrow_table()

    def batches(self, query: str, rows: int = 100_000) -> "pa.RecordBatchReader":
        """Stream a result. Any other query on this database ends the stream."""
        return self.run(query).to_arrow_reader(rows)

    def register_stream(self, name: str, batches: "pa.RecordBatchReader") -> None:
        """A view that can be read once. Given the reader itself, DuckDB would let Arrow read ahead on more threads."""
        self.backend.con.register(name, batches.__arrow_c_stream__())

    def write(self, query: str, path: Path, width: int = 1, group_rows: int = ROW_GROUP_ROWS) -> int:
        """Write a result of `width` columns as parquet, and count its rows."""
        group_rows = max(2048, min(group_rows, self.longest_group, ROW_GROUP_CELLS // width))
        options = "format parquet, parquet_version v2, compression snappy, write_bloom_filter false"
        options += f", row_group_size {group_rows}"
        options += ", dictionary_size_limit 2048"  # building larger ones doubles the time that numbers take to write
        return int(self.value(f"copy (\n{query}\n) to {literal(path)} ({options}, use_tmp_file false)"))

    def interrupt(self) -> None:
        """Stop the running query. Safe from any thread."""
        self.backend.con.interrupt()

    def close(self) -> None:
        self.backend.disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
