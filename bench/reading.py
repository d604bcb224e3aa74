"""Compare the CPU time of the checked CSV reader with that of an unchecked DuckDB copy to parquet.

python bench/reading.py [FOLDER]

FOLDER holds CSV files shaped like Santander's. Without it, two such files are simulated.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.database import Database
from engine.schema import Column, Source
from engine.sources import convert, expand
from engine.sql import exact_paths, literal

VARIABLES = 200


def simulate(database: Database, folder: Path, rows: int) -> None:
    for name in ("train", "test"):
        values = ", ".join(f"hash(i, {n}, '{name}') % 300000 / 10000 as var_{n}" for n in range(VARIABLES))
        query = f"select '{name}_' || i as ID_code, {values} from range({rows}) as numbers(i)"
        database.run(f"copy ({query}) to {literal(folder / f'{name}.csv')}")


def checked(database: Database, path: Path, out: Path) -> None:
    columns = [Column("ID_code", "VARCHAR", required=True), Column("var_*", "DOUBLE", required=True)]
    with path.open() as stream:
        if "target" in stream.readline().split(","):
            columns.append(Column("target", "TINYINT", required=True))
    source = Source(path.stem, tuple(columns), keys=(("ID_code",),))
    convert(database, expand(database, source, [path]), [path], out)


def unchecked(database: Database, path: Path, out: Path) -> None:
    database.run(f"copy (from read_csv({exact_paths([path])})) to {literal(out / 'copy.parquet')}")


def cpu_seconds(read: Callable[[Path, Path], None], files: list[Path]) -> float:
    start = time.process_time()
    for path in files:
        with TemporaryDirectory() as out:
            read(path, Path(out))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--rows", type=int, default=200_000, help="in each simulated file")
    parser.add_argument("--repeats", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, Database(memory=4 * 10**9) as database:
        if options.folder is None:
            simulate(database, Path(scratch), options.rows)
        files = sorted((options.folder or Path(scratch)).glob("*.csv"))
        if not files:
            parser.error(f"{options.folder} holds no CSV files")
        print(f"{len(files)} files, {sum(path.stat().st_size for path in files) / 1e6:.0f} MB, one thread")
        runs = [
            [cpu_seconds(partial(read, database), files) for read in (checked, unchecked)]
            for _ in range(options.repeats)
        ]
    ours, plain = map(min, zip(*runs, strict=True))
    print(f"checked {ours:.2f} CPU s, unchecked {plain:.2f} CPU s, ratio {ours / plain:.2f}")


if __name__ == "__main__":
    main()
