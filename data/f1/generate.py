"""Simulate Formula 1 seasons in the shape of the Ergast tables. No real race, driver or team is in them.

python data/f1/generate.py data/f1/demo --parquet
"""

import argparse
from datetime import date, time, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

SEASONS = range(1996, 2014)
ROUNDS = 12
TEAMS = 8
CARS = 2 * TEAMS
FIRST_SEASON_WITH_TIMES = 2005
FINISHED, ENGINE_FAILURE, LAPPED = 1, 5, 11


def simulate(seed: int) -> dict[str, pa.Table]:
    """A car's pace is its team's, which drifts from year to year, plus its driver's skill."""
    rng = np.random.default_rng(seed)
    team_pace, skill, drivers = rng.normal(0, 1, TEAMS), rng.normal(0, 0.5, CARS), np.arange(1, CARS + 1)
    races: list[dict[str, object]] = []
    results: list[dict[str, object]] = []
    qualifying: list[dict[str, object]] = []
    for year in SEASONS:
        team_pace = 0.85 * team_pace + rng.normal(0, 0.5, TEAMS)
        for seat in rng.choice(CARS, 2, replace=False):
            drivers[seat], skill[seat] = drivers.max() + 1, rng.normal(0, 0.5)
        pace = np.repeat(team_pace, 2) + skill
        for number in range(ROUNDS):
            day = date.fromisocalendar(year, 11, 7) + timedelta(weeks=3 * number - int(rng.integers(2)))
            clock = time(12) if year >= FIRST_SEASON_WITH_TIMES else None
            races.append({"raceId": len(races) + 1, "year": year, "round": number + 1, "date": day, "time": clock})
            grid = _places(pace + rng.normal(0, 0.6, CARS))
            retired = rng.random(CARS) < 0.15 - 0.04 * pace
            race_pace = np.where(retired, -100, pace) + rng.normal(0, 0.7, CARS)
            statuses = np.select([retired, race_pace < race_pace.max() - 2.5], [ENGINE_FAILURE, LAPPED], FINISHED)
            for seat, place in enumerate(_places(race_pace)):
                car = {"raceId": len(races), "driverId": int(drivers[seat]), "constructorId": seat // 2 + 1}
                qualifying.append({"qualifyId": len(qualifying) + 1, **car, "position": grid[seat]})
                finish = {"position": None if retired[seat] else place, "positionOrder": place}
                result = {"grid": grid[seat], **finish, "statusId": int(statuses[seat])}
                results.append({"resultId": len(results) + 1, **car, **result})
    tables = {"races": races, "results": results, "qualifying": qualifying}
    return {name: pa.Table.from_pylist(rows) for name, rows in tables.items()}


def _places(pace: np.ndarray) -> list[int]:
    return [int(place) + 1 for place in np.argsort(np.argsort(-pace))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for races, results and qualifying")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--parquet", action="store_true", help="write parquet instead of CSV")
    args = parser.parse_args()

    args.out.mkdir(parents=True, exist_ok=True)
    for name, table in simulate(args.seed).items():
        if args.parquet:
            pyarrow.parquet.write_table(table, args.out / f"{name}.parquet", compression="zstd")
        else:
            pyarrow.csv.write_csv(table, args.out / f"{name}.csv")


if __name__ == "__main__":
    main()
