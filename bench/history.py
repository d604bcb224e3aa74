"""Twelve as-of aggregates over skewed events: the engine beside its peers, with the results compared.

python -m bench.history WORK_FOLDER --rows 1e6 1e7 --peers polars pandas
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

import duckdb

from bench.measuring import ENGINE, ROOT, measure
from engine.sql import literal


def generate(path: Path, rows: int) -> None:
    """Two years of events in no order, 50 a customer on average; the busiest hundredth has a fifth of them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.execute(f"""
        copy (
            select
                range as event_id,
                hash(floor({rows // 50} * (hash(range) / 2 ** 64) ** 3))::bit::bigint as customer_id,
                timestamp '2024-01-01' + to_minutes((hash(hash(range, 1)) % 1051200)::bigint) as happened_at,
                (hash(hash(range, 2)) % 100000)::bigint as cents
            from range({rows})
        ) to {literal(path)}
    """)


def require_agreement(ours: list[Path], theirs: Path) -> None:
    """Every column must give every event the same value, which a sum of hashes shows without a join."""
    names = [name for name in duckdb.read_parquet(str(theirs)).columns if name not in ("event_id", "customer_id")]
    sums = ", ".join(f"sum(hash(hash(event_id::bigint, round({name}::double, 3))))" for name in names)
    first, second = (
        duckdb.sql(f"select {sums} from read_parquet({literal(files)})").fetchall()[0] for files in (ours, [theirs])
    )
    if different := [name for name, one, other in zip(names, first, second, strict=True) if one != other]:
        sys.exit(f"{theirs.name} disagrees with the engine on {', '.join(different)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--rows", type=float, nargs="+", default=[1e6])
    parser.add_argument("--peers", nargs="*", default=["polars"], choices=["polars", "pandas", "featuretools"])
    parser.add_argument("--peer-python", default=sys.executable, help="Featuretools needs an environment of its own")
    parser.add_argument("--memory", default="1GB")
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    for rows in map(int, arguments.rows):
        events, out = work / f"events-{rows}" / "events.parquet", work / "history-build"
        if not events.exists():
            generate(events, rows)
        shutil.rmtree(out, ignore_errors=True)
        options = ["--data", events.parent, "--out", out, "--memory", arguments.memory]
        runs = {
            "engine": measure([*ENGINE, "build", "--task", "history", "--table", "history", *options], ROOT / "bench")
        }
        for peer in arguments.peers:
            result = work / f"history-{peer}.parquet"
            runs[peer] = measure([arguments.peer_python, ROOT / f"bench/peers/history_{peer}.py", events, result])
            require_agreement(list(out.glob("cache/tables/history-*/**/*.parquet")), result)
            result.unlink()
        shutil.rmtree(out)
        with (work / "history.jsonl").open("a") as log:
            for name, run in runs.items():
                print(f"{rows:>12,} {name:<13}{run}; {run.against(runs['engine'])}", flush=True)
                print(json.dumps({"rows": rows, "name": name, "seconds": run.seconds, "peak": run.peak}), file=log)


if __name__ == "__main__":
    main()
