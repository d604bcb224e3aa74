"""DuckDB's own shell, on views over the parquet. There is no database file, so nothing is locked."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from engine.errors import UsageError
from engine.files import shown
from engine.run.catalog import Catalog
from engine.run.folder import BuildFolder
from engine.run.memory import Limits
from engine.run.session import Settings
from engine.run.store import Store
from engine.sql import literal
from engine.task.model import Task


def open_shell(task: Task | None, settings: Settings, sql: str | None, as_json: bool) -> int:
    """Without a task, as when its files have a mistake, the views are those that the latest run left."""
    import duckdb_cli

    folder = BuildFolder(settings.out)
    if not folder.cache.is_dir():
        raise UsageError(f"Nothing is built in {shown(folder.path)} yet. Run `engine build` first.")
    program = Path(duckdb_cli.__file__).with_name("duckdb.exe" if sys.platform == "win32" else "duckdb")
    with folder.reading(), tempfile.TemporaryDirectory(prefix="engine-shell-") as scratch:
        limits, script = Limits(settings.memory, settings.threads, Path(scratch)), Path(scratch) / "init.sql"
        budget = f"set memory_limit = '{limits.room * 2 // 3}B'; set threads = {limits.slots};"
        budget += f"set temp_directory = {literal(scratch)};\n"
        if task:
            views = Catalog(folder.cache).shell_script(task, Store(folder.cache), {})
        else:
            views = (folder.path / "init.sql").read_text(encoding="utf-8")
        script.write_text(budget + views, encoding="utf-8")
        options = ["-json"] * as_json + (["-batch", "-c", f" {sql}"] if sql is not None else [])
        with subprocess.Popen([program, "-cmd", f".read {literal(script)}", *options]) as shell:
            while True:
                try:
                    status = shell.wait()
                    return 130 if status == -signal.SIGINT else status
                except KeyboardInterrupt:  # the shell got it too, and there it only cancels a query
                    continue
