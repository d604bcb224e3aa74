"""Small tasks and data for tests."""

import runpy
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pyarrow as pa
import pyarrow.parquet as pq

import engine

ROOT = Path(__file__).parents[1]


def write_task(folder, toml="", name="shop", **queries):
    """Write a task. Each keyword is a file of sql/<name>/, with __ for a slash: replays__past__truth="select 1"."""
    files = {folder / "sql" / name / f"{file.replace('__', '/')}.sql": text for file, text in queries.items()}
    if toml or not (folder / "models" / f"{name}.toml").exists():
        files[folder / "models" / f"{name}.toml"] = toml
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8")


def write_data(folder, name="shop", **tables):
    """Write each table, given as a dict of columns, to data/<name>/."""
    (folder / "data" / name).mkdir(parents=True, exist_ok=True)
    for table, columns in tables.items():
        pq.write_table(pa.table(columns), folder / "data" / name / f"{table}.parquet")


def open_task(folder, name="shop", **options):
    return engine.open_task(name, folder=folder, **{"memory": "4GB", "threads": 1} | options)


def rows(project, table):
    """A table as sorted tuples."""
    return sorted((tuple(row.values()) for row in project.arrow(table).to_pylist()), key=repr)


def run_cli(folder, *arguments, **options):
    command = [sys.executable, "-m", "engine", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **options)


def load_script(path):
    """The globals of a script such as data/<task>/generate.py."""
    return runpy.run_path(str(ROOT / path))
