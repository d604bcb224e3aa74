"""Simulate the Santander files: `generate.py OUT --scale 1 --seed 0 --answers FILE`.

The variables are independent bell curves, rounded to four decimals. In each, a few positive rows come from a bump on
one side, and some of those repeat a value from a short list, which is what makes counts informative. Half of the test
rows are fake: each of their values is copied from some real test row. The answers list the real test rows only.

The demo is `generate.py data/santander/demo --scale 0.015 --variables 20 --format parquet`.
"""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

REAL_ROWS = 200_000
POSITIVE_RATE = 0.1
CHUNK_ROWS = 20_000
BUMP_DISTANCE, BUMP_WIDTH = 1.4, 0.7  # in standard deviations
REPEATED_SHARE = 0.25  # of the rows in a bump
ROWS_PER_FAVOURITE = 2_000


@dataclass(frozen=True)
class Variable:
    centre: float
    spread: float  # negative when the bump lies to the left
    bump_share: float  # of the positive rows
    favourites: np.ndarray  # the standard scores that repeat

    def draw(self, labels: np.ndarray, random: np.random.Generator) -> np.ndarray:
        scores = random.standard_normal(len(labels))
        chance = np.where(labels == 1, random.random(len(labels)), 1) / self.bump_share
        scores = np.where(chance < 1, BUMP_DISTANCE + BUMP_WIDTH * scores, scores)
        repeated = chance < REPEATED_SHARE
        scores[repeated] = random.choice(self.favourites, repeated.sum())
        return (self.centre + self.spread * scores).round(4)


def invent_variables(count: int, rows: int, random: np.random.Generator) -> list[Variable]:
    """Fewer variables get larger bumps, so that the task is about equally hard at any width."""
    return [
        Variable(
            centre=random.uniform(-15, 25),
            spread=random.choice([-1, 1]) * random.lognormal(1, 0.8),
            bump_share=min(0.6, random.uniform(0.2, 1.6) / count**0.5),
            favourites=random.normal(BUMP_DISTANCE, BUMP_WIDTH, 5 + rows // ROWS_PER_FAVOURITE),
        )
        for _ in range(count)
    ]


def draw_rows(variables: list[Variable], rows: int, random: np.random.Generator) -> tuple[np.ndarray, list[np.ndarray]]:
    labels = (random.random(rows) < POSITIVE_RATE).astype(np.int8)
    return labels, [variable.draw(labels, random) for variable in variables]


def named(columns: list[np.ndarray]) -> dict[str, np.ndarray]:
    return {f"var_{number}": column for number, column in enumerate(columns)}


def simulate(rows: int, variable_count: int, fake_share: float, seed: int) -> Iterator[dict[str, pa.Table]]:
    """Yield train, test and answers, a chunk of rows at a time."""
    random = np.random.default_rng(seed)
    variables = invent_variables(variable_count, rows, random)
    for start in range(0, rows, CHUNK_ROWS):
        size = min(CHUNK_ROWS, rows - start)
        numbers = np.arange(start, start + size).astype(str)
        labels, columns = draw_rows(variables, size, random)
        train = pa.table({"ID_code": "train_" + numbers, "target": labels, **named(columns)})

        fakes = int(size * fake_share)
        labels, columns = draw_rows(variables, size - fakes, random)
        order = random.permutation(size)
        columns = [np.concatenate([column, random.choice(column, fakes)])[order] for column in columns]
        ids, is_real = "test_" + numbers, order < len(labels)
        yield {
            "train": train,
            "test": pa.table({"ID_code": ids, **named(columns)}),
            "answers": pa.table({"ID_code": ids[is_real], "label": labels[order[is_real]]}),
        }


def open_writer(path: Path, schema: pa.Schema) -> pyarrow.parquet.ParquetWriter | pyarrow.csv.CSVWriter:
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        return pyarrow.parquet.ParquetWriter(path, schema, compression="zstd", use_dictionary=False)
    unquoted = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    return pyarrow.csv.CSVWriter(path, schema, write_options=unquoted)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for train and test")
    parser.add_argument("--scale", type=float, default=1, help="1 is the real size: 200,000 rows in each file")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--answers", type=Path, help="where to write the labels of the real test rows")
    parser.add_argument("--variables", type=int, default=200)
    parser.add_argument("--fake-share", type=float, default=0.5, help="of the test rows")
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    options = parser.parse_args(arguments)
    rows = round(REAL_ROWS * options.scale)
    if rows < 1 or options.variables < 1 or not 0 <= options.fake_share < 1:
        parser.error("there must be at least one row and one variable, and --fake-share must be from 0 to below 1")

    paths = {name: options.out / f"{name}.{options.format}" for name in ("train", "test")}
    if options.answers:
        paths["answers"] = options.answers
    writers = {}
    with ExitStack() as files:
        for chunk in simulate(rows, options.variables, options.fake_share, options.seed):
            for name, path in paths.items():
                if name not in writers:
                    writers[name] = files.enter_context(open_writer(path, chunk[name].schema))
                writers[name].write_table(chunk[name])


if __name__ == "__main__":
    main()
