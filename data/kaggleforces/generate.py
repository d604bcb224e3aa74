"""Simulate Kaggleforces: overlapping competitions, circles of friends, late team mergers and medals.

    python data/kaggleforces/generate.py data/kaggleforces --scale 1 --seed 0 --answers answers.csv

Scale 1 has about the real 230,000 rows. Users grow with the scale; the number of competitions and the size of each
grow with its square root.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

FIRST_DAY = np.datetime64("2010-04-01", "us")
DAY = np.timedelta64(86_400, "s")
SPAN_DAYS = 5_300
COMPETITIONS = 285
CIRCLES = 17_500
CIRCLE_SIZE = 3
LARGEST_MERGER = 5
TEST_COMPETITIONS = 5


@dataclass(frozen=True)
class Entries:
    """Who entered what, sorted by competition. Users are numbered circle by circle."""

    competition: np.ndarray
    user: np.ndarray
    skill: np.ndarray


def calendar(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Sorted starts and their deadlines. Some starts coincide, but the test begins after all the history."""
    seconds = np.sort(rng.random(count) ** 0.8 * SPAN_DAYS * 86_400).astype(np.int64) + np.arange(count)
    twins = np.flatnonzero(rng.random(count - TEST_COMPETITIONS - 1) < 0.06) + 1
    seconds[twins] = seconds[twins - 1]
    starts = FIRST_DAY + seconds.astype("timedelta64[s]")
    return starts, starts + rng.integers(45, 120, count) * DAY


def careers(rng: np.random.Generator, circles: int, competitions: int) -> Entries:
    """Each circle looks at a run of competitions, and each of its members enters some of them."""
    talent = rng.normal(0, 0.7, circles)
    length = np.minimum(np.ceil(rng.lognormal(1.75 + 0.35 * talent, 1.15)), 150).astype(np.int64)
    pace = np.maximum(rng.lognormal(1.5, 0.5, circles) * competitions / COMPETITIONS, 1)
    debut = (rng.random(circles) ** 0.7 * competitions).astype(np.int64)

    circle = np.repeat(np.arange(circles), length)
    first = np.repeat(np.cumsum(length) - length, length)
    travelled = np.cumsum(rng.geometric(1 / pace[circle]))
    competition = debut[circle] + travelled - travelled[first]
    order = np.flatnonzero(competition < competitions)
    order = order[np.argsort(competition[order], kind="stable")]
    circle, competition, step = circle[order], competition[order], order - first[order]

    users = circles * CIRCLE_SIZE
    ability = np.repeat(talent, CIRCLE_SIZE) * 0.7 + rng.normal(0, 0.5, users)
    growth, phase = rng.normal(0.15, 0.15, users), rng.uniform(0, 2 * np.pi, users)
    prestige = rng.normal(0, 0.6, competitions)  # draws the strong and puts off the weak

    user = (circle[:, None] * CIRCLE_SIZE + np.arange(CIRCLE_SIZE)).ravel()
    competition, step = np.repeat(competition, CIRCLE_SIZE), np.repeat(step, CIRCLE_SIZE)
    enters = rng.logistic(size=len(user)) < 0.2 + prestige[competition] * ability[user]
    user, competition, step = user[enters], competition[enters], step[enters]
    skill = ability[user] + growth[user] * np.log1p(step) + 0.3 * np.sin(step / 6 + phase[user])
    return Entries(competition, user, skill)


def form_teams(rng: np.random.Generator, user: np.ndarray, progress: np.ndarray) -> np.ndarray:
    """Team numbers from 0. Some friends enter together, and neighbours near the top of the leaderboard merge."""
    circle = user // CIRCLE_SIZE
    together = rng.random(len(user)) < np.where(circle % 5 == 0, 0.55, 0.03)  # one circle in five is close
    _, squad = np.unique(np.where(together, -1 - circle, user), return_inverse=True)
    standing = np.zeros(squad.max() + 1)
    np.add.at(standing, squad, progress / np.bincount(squad)[squad])
    place = np.argsort(np.argsort(-standing))
    places = np.arange(len(standing))
    joins_above = rng.random(len(places)) < 0.012 + 0.5 * np.exp(-places / len(places) / 0.05)
    joins_above &= places % LARGEST_MERGER > 0
    return (np.cumsum(~joins_above) - 1)[place[squad]]


def ranks(scores: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(-scores)) + 1.0


def play(rng: np.random.Generator, user: np.ndarray, skill: np.ndarray) -> dict[str, np.ndarray]:
    """One competition's standings. Casual teams take places on the leaderboard, but have no rows."""
    effort = rng.normal(0, 0.8, len(user))
    team = form_teams(rng, user, skill + effort + rng.normal(0, 0.6, len(user)))
    size = np.bincount(team)
    strength = np.full(len(size), -np.inf)
    np.maximum.at(strength, team, skill + effort)
    casual = rng.normal(-0.3, 1, int(len(size) * rng.lognormal(-0.3, 0.5)) + 30)
    strength = np.concatenate([strength + 0.1 * np.log(size), casual])
    total = len(strength)
    public = ranks(strength + rng.normal(0, 0.25, total))[team]
    private = ranks(strength + rng.normal(0, rng.lognormal(-0.6, 0.5), total))[team]
    medal_places = np.array([0.012, 0.05, 0.1]) * total
    return {
        "TeamId": rng.permutation(len(size))[team],
        "TotalTeams": np.full(len(user), total),
        "PublicLeaderboardRank": public,
        "PrivateLeaderboardRank": private,
        "n_submissions": np.ceil(rng.lognormal(1.6 + 0.6 * effort + 0.5 * skill, 0.8)).astype(np.int64),
        "Medal": np.array([1, 2, 3, np.nan])[np.searchsorted(medal_places, private)],
    }


def simulate(scale: float, seed: int) -> tuple[pa.Table, pa.Table, pa.Table]:
    """The history, the test rows and their answers."""
    rng = np.random.default_rng(seed)
    count, circles = max(30, round(COMPETITIONS * scale**0.5)), max(30, round(CIRCLES * scale))
    starts, deadlines = calendar(rng, count)
    entries = careers(rng, circles, count)
    user_ids, competition_ids = rng.permutation(circles * CIRCLE_SIZE) + 1, rng.permutation(count) + 1
    played, submitted = np.zeros((2, circles * CIRCLE_SIZE), np.int64)

    history, test, answers = [], [], []
    bounds = np.searchsorted(entries.competition, np.arange(count + 1))
    for number in np.flatnonzero(np.diff(bounds)):
        rows = slice(bounds[number], bounds[number + 1])
        user = entries.user[rows]
        standings = play(rng, user, entries.skill[rows])
        ids = {"CompetitionId": np.full(len(user), competition_ids[number]), "UserId": user_ids[user]}
        team_ids = standings.pop("TeamId") + bounds[number]
        if number < count - TEST_COMPETITIONS:
            dates = {"EnabledDate": starts[number], "DeadlineDate": deadlines[number]}
            columns = ids | {name: np.full(len(user), date) for name, date in dates.items()} | standings
            history.append(pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()}))
            played[user] += 1
            submitted[user] += standings["n_submissions"]
        else:
            passes = (played[user] >= 4) & (submitted[user] >= 10)
            label = standings["PrivateLeaderboardRank"] / standings["TotalTeams"] <= 0.03
            names = [f"{competition_ids[number]}_{user_id}" for user_id in ids["UserId"]]
            test.append(pa.table(ids | {"TeamId": team_ids}).filter(passes))
            answers.append(pa.table({"Id": names, "label": label.astype(int)}).filter(passes))
    return pa.concat_tables(history), pa.concat_tables(test), pa.concat_tables(answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path, help="the folder for train.parquet and test.csv")
    parser.add_argument("--scale", type=float, default=1, help="1 is the real size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--answers", type=Path, help="where to write the test rows' labels")
    parser.add_argument("--parquet", action="store_true", help="write test.parquet instead of test.csv")
    args = parser.parse_args()

    history, test, answers = simulate(args.scale, args.seed)
    args.out.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(history, args.out / "train.parquet", row_group_size=122_880, compression="zstd")
    plain = pyarrow.csv.WriteOptions(quoting_style="none", quoting_header="none")
    if args.parquet:
        pyarrow.parquet.write_table(test, args.out / "test.parquet")
    else:
        pyarrow.csv.write_csv(test, args.out / "test.csv", plain)
    if args.answers:
        args.answers.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.csv.write_csv(answers, args.answers, plain)


if __name__ == "__main__":
    main()
