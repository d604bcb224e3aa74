"""Small tasks and data for tests."""

import runpy
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import numpy as np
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


SHOP_TOML = """
    entity = "customer_id"

    [parameters]
    floor = 0

    [models.buyer]
    learner = "lightgbm"
    train = "training_rows"
    score = "scoring_rows"
    settings = { num_iterations = 20, num_leaves = 4, min_data_in_leaf = 5 }

    [replays.validation]
    folds = 2

    [validation]
    metrics = ["auc", "log_loss"]
    baselines = ["constant"]

    [variants.constant]
    tables = { submission = "constant_scores" }

    [variants.picky]
    parameters = { floor = 50 }
"""
SHOP_SQL = {
    "sources": """
        create table orders (order_id bigint primary key, customer_id bigint not null, amount bigint);
        -- outcomes: label
        create table labels (customer_id bigint primary key, label integer);
    """,
    "spend": """
        -- What each customer spent.
        -- key: customer_id
        -- partition by: customer_id
        select customer_id, sum(amount) as spent, count(*) as visits, (hash(customer_id) % 7)::int as noise
        from orders where amount >= getvariable('floor') group by customer_id
    """,
    "training_rows": "-- key: customer_id\nselect * from spend join labels using (customer_id)",
    "scoring_rows": "-- key: customer_id\nselect * from spend anti join labels using (customer_id)",
    "submission": "-- key: customer_id\nselect customer_id, score from buyer_scores",
    "constant_scores": "-- key: customer_id\nselect customer_id, 0.5 as score from scoring_rows",
    "checks__probabilities": "-- Scores must be probabilities.\nfrom submission where score not between 0 and 1",
    "replays__validation__truth": """
        -- key: customer_id
        from labels where customer_id % getvariable('folds') = getvariable('fold')
    """,
    "replays__validation__labels": "from labels anti join truth using (customer_id)",
}


def write_shop(folder, toml=SHOP_TOML, seed=0, **queries):
    """A whole task: 400 customers, of whom the first 300 have a label that follows what they spent."""
    random = np.random.default_rng(seed)
    customers, amounts = np.arange(4000) % 400, random.integers(0, 100, 4000)
    spent = np.bincount(customers, amounts) + random.normal(0, 40, 400)
    write_task(folder, toml, **SHOP_SQL | queries)
    write_data(
        folder,
        orders={"order_id": np.arange(4000), "customer_id": customers, "amount": amounts},
        labels={"customer_id": np.arange(300), "label": (spent[:300] > 500).astype("int32")},
    )
