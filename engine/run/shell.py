"""DuckDB's own shell, on views over the parquet. There is no database file, so nothing is locked."""

import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from engine.errors import UsageError
from engine.files import shown
from engine.run.session import Session
from engine.sql import literal


def open_shell(session: Session, sql: str | None, as_json: bool) -> int:
    import duckdb_cli

    if not session.folder.cache.is_dir():
        raise UsageError(f"Nothing is built in {shown(session.folder.path)} yet. Run `engine build` first.")
    program = Path(duckdb_cli.__file__).with_name("duckdb.exe" if sys.platform == "win32" else "duckdb")
    with session.reading(), tempfile.TemporaryDirectory(prefix="engine-shell-") as scratch:
        limits = session.limits
        script = Path(scratch) / "init.sql"
        settings = f"set memory_limit = '{limits.room * 2 // 3}B'; set threads = {limits.slots};"
        settings += f"set temp_directory = {literal(scratch)};\n"
        script.write_text(settings + session.catalog.shell_script(session.task, session.store, {}), encoding="utf-8")
        options = ["-json"] * as_json + (["-batch", "-c", f" {sql}"] if sql is not None else [])
        with subprocess.Popen([program, "-cmd", f".read {literal(script)}", *options]) as shell:
            while True:
                try:
                    status = shell.wait()
                    return 130 if status == -signal.SIGINT else status
                except KeyboardInterrupt:  # the shell got it too, and there it only cancels a query
                    continue
