"""Simulate the seven input files of the `nto` task, and the pairs that the incident lost.

Scale 1 is about the size of the competition's data: 440,000 events, 460,000 editions and 3,862 targets.
Readers follow genres and authors, work through series in order, log books in bursts and flock to new releases.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

DAY = 86_400
LOG_START, INCIDENT_START, INCIDENT_END, LOG_END = (
    np.array(["2025-05-01", "2025-10-01", "2025-11-01", "2025-12-01"], "datetime64[s]").astype(np.int64).tolist()
)
AUTHORS, GENRES, READERS, USERS, TARGETS, RUNS = 100_724, 707, 19_259, 80_738, 3_862, 415_000
LOST_SHARE = 0.2
SYLLABLES = [consonant + vowel for consonant in "бвгдзклмнпрстх" for vowel in "аеиоуя"]
VOLUME_WORDS = [". Книга ", ". Том ", " ", ". Часть "]


@dataclass(frozen=True)
class Books:
    """One entry a book, ordered by genre, author, series and volume, so that each of those is a range."""

    genre: np.ndarray
    author: np.ndarray
    series: np.ndarray
    volume: np.ndarray
    appeal: np.ndarray
    released: np.ndarray  # in seconds; the log's start for older books
    editions: np.ndarray  # how many

    @property
    def first_edition(self) -> np.ndarray:
        return np.cumsum(self.editions) - self.editions


def expand(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For groups of these sizes laid end to end, each member's group and its place in it."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (np.cumsum(sizes) - sizes)[group]


def phrases(rng: np.random.Generator, pieces: pa.Array, count: int, length: int, joint: str = " ") -> pa.Array:
    parts = [pieces.take(rng.integers(len(pieces), size=count)) for _ in range(length)]
    return pc.binary_join_element_wise(*parts, joint)


def make_books(rng: np.random.Generator, authors: int, genres: int) -> Books:
    author_genre = np.sort((genres * rng.random(authors) ** 2.5).astype(np.int64))
    fame = rng.lognormal(0, 1, authors)
    series_author, _ = expand(1 + rng.poisson(0.72 * fame))
    series_count = len(series_author)
    series, volume = expand(np.where(rng.random(series_count) < 0.18, 1 + rng.geometric(0.34, series_count), 1))
    author = series_author[series]
    appeal = fame[author] * rng.lognormal(0, 1.65, series_count)[series] * 0.7**volume
    is_new = rng.random(len(series)) < 0.04
    released = np.where(is_new, rng.integers(LOG_START, LOG_END, len(series)), LOG_START)
    editions = rng.geometric(0.732, len(series))
    return Books(author_genre[author], author, series, volume, appeal * np.where(is_new, 3, 1), released, editions)


def make_edition_ids(rng: np.random.Generator, books: Books) -> np.ndarray:
    """Scattered ids, except that a tenth of the series were entered in one go."""
    book, _ = expand(books.editions)
    series = books.series[book]
    series_place = rng.random(series[-1] + 1)
    entered_together = rng.random(len(series_place)) < 0.1
    place = np.where(entered_together[series], series_place[series], rng.random(len(book)))
    ids = np.empty(len(book), np.int64)
    ids[np.argsort(place, kind="stable")] = 1_000_000_000 + np.cumsum(rng.geometric(0.03, len(book)))
    return ids


def make_catalogue(rng: np.random.Generator, books: Books, ids: np.ndarray, genres: int) -> dict[str, pa.Table]:
    words = phrases(rng, pa.array(SYLLABLES), 20_000, 3, "")
    names = pc.utf8_capitalize(words)
    series_count, authors, book_count = books.series[-1] + 1, books.author[-1] + 1, len(books.series)
    series_title = pc.utf8_capitalize(phrases(rng, words, series_count, 2)).take(books.series)
    volume_word = pa.array(VOLUME_WORDS).take(books.series % len(VOLUME_WORDS))
    numbered = pc.binary_join_element_wise(series_title, volume_word, pa.array(books.volume + 1).cast("string"), "")
    # The titles of a third of the series do not give them away.
    is_numbered = (np.bincount(books.series)[books.series] > 1) & (books.series % 3 > 0)
    title = pc.if_else(is_numbered, numbered, pc.utf8_capitalize(phrases(rng, words, book_count, 2)))
    blurbs = pc.utf8_capitalize(phrases(rng, words, min(series_count // 20 + 1, 5_000), 40))
    year = np.where(books.released > LOG_START, 2025, 2025 - rng.geometric(0.1, book_count))
    author_id = np.where(rng.random(authors) < 0.02, 0, np.arange(authors) + 1)
    language = np.where(rng.random(authors) < 0.9, 1, rng.integers(2, 6, authors))
    book, reprint = expand(books.editions)
    editions = {
        "edition_id": ids,
        "book_id": book + 1,
        "author_id": author_id[books.author[book]],
        "publication_year": np.minimum(year[book] + 2 * reprint, 2025),
        "age_restriction": np.array([0, 6, 12, 16, 18])[books.genre[book] % 5],
        "language_id": language[books.author[book]],
        "publisher_id": (books.series[book] + reprint) % 500 + 1,
        "title": title.take(book),
        "description": pa.DictionaryArray.from_arrays(rng.integers(len(blurbs), size=len(book)), blurbs),
    }
    second = np.flatnonzero(rng.random(book_count) < 0.225)
    second_genre = (books.genre[second] + rng.integers(1, genres, len(second))) % genres
    return {
        "editions": pa.table(editions).sort_by("edition_id"),
        "book_genres": pa.table(
            {"book_id": np.r_[np.arange(book_count), second] + 1, "genre_id": np.r_[books.genre, second_genre] + 1}
        ),
        "genres": pa.table({"genre_id": np.arange(genres) + 1, "genre_name": phrases(rng, names, genres, 1)}),
        "authors": pa.table({"author_id": np.arange(authors + 1), "author_name": phrases(rng, names, authors + 1, 2)}),
    }


def make_users(rng: np.random.Generator, count: int) -> pa.Table:
    age = np.where(rng.random(count) < 0.002, rng.choice([0, 125, 1025], count), rng.integers(12, 70, count))
    gender = pa.array(rng.integers(1, 3, count), mask=rng.random(count) < 0.1)
    return pa.table({"user_id": np.arange(count) + 1, "gender": gender, "age": age})


def choose_books(rng: np.random.Generator, books: Books, reader: np.ndarray) -> np.ndarray:
    """A book for each entry of `reader`: from anywhere, from a favourite genre or by a favourite author."""
    edges = np.r_[0, np.cumsum(books.appeal)]

    def between(low: np.ndarray, high: np.ndarray) -> np.ndarray:
        point = edges[low] + rng.random(len(low)) * (edges[high] - edges[low])
        return np.minimum(np.searchsorted(edges, point, "right") - 1, high - 1)

    def beside(book: np.ndarray, group: np.ndarray) -> np.ndarray:
        starts = np.r_[0, np.cumsum(np.bincount(group))]
        return between(starts[group[book]], starts[group[book] + 1])

    anywhere = between(np.zeros_like(reader), np.full_like(reader, len(books.appeal)))
    runs = np.bincount(reader)
    # The first few books that a reader drew stand for their tastes.
    favourite = (np.cumsum(runs) - runs)[reader] + (rng.random(len(reader)) * runs[reader] ** 0.7).astype(np.int64)
    habit = rng.random(len(reader))
    by_taste = np.where(
        habit < 0.25, beside(anywhere[favourite], books.author), beside(anywhere[favourite], books.genre)
    )
    return np.where(habit < 0.55, by_taste, anywhere)


def make_events(rng: np.random.Generator, books: Books, ids: np.ndarray, readers: int, runs: int) -> pa.Table:
    """A visit holds a few runs, and a run is a book or several volumes in order, logged at once or as they are read."""
    activity = np.where(rng.random(readers) < 0.24, 26, 1) * rng.lognormal(0, 1, readers)
    visit_reader, _ = expand(1 + rng.poisson(activity / activity.sum() * max(runs / 1.7 - readers, 0)))
    visit, turn = expand(rng.geometric(1 / 1.7, len(visit_reader)))
    reader = visit_reader[visit]
    first = choose_books(rng, books, reader)
    began = rng.integers(LOG_START, LOG_END, len(visit_reader))[visit] + 90 * turn
    on_release = books.released[first] + rng.exponential(12 * DAY, len(first)).astype(np.int64)
    began = np.where(books.released[first] > LOG_START, on_release, began)
    is_read = (rng.random(len(visit_reader)) < rng.beta(2.9, 2.1, readers)[visit_reader])[visit]
    pace = np.where(is_read & (rng.random(len(first)) < 0.7), 5 * DAY, 15) * rng.lognormal(0, 0.5, len(first))
    volumes_left = np.cumsum(np.bincount(books.series))[books.series[first]] - first
    run, step = expand(np.minimum(rng.geometric(0.4, len(first)), volumes_left))
    book = first[run] + step
    reprint = (rng.random(len(book)) ** 3 * books.editions[book]).astype(np.int64)
    seconds = began[run] + (pace[run] * (step + rng.random(len(run)) / 2)).astype(np.int64)
    edition = books.first_edition[book] + reprint
    # A reader logs a book once, but for the odd repeat.
    kept = rng.random(len(run)) < 0.005
    kept[np.unique(reader[run] * len(books.appeal) + book, return_index=True)[1]] = True
    rows = np.flatnonzero(kept & (seconds < LOG_END))
    rows = rows[np.argsort(seconds[rows], kind="stable")]
    read = is_read[run[rows]]
    rating = np.clip(rng.normal(8, 1.8, len(rows)).round(), 1, 10)
    return pa.table(
        {
            "user_id": reader[run[rows]] + 1,
            "edition_id": ids[edition[rows]],
            "event_type": read.astype(np.int32) + 1,
            "rating": pa.array(rating, mask=~read | (rng.random(len(rows)) < 0.1)),
            "event_ts": seconds[rows].astype("datetime64[s]"),
        }
    )


def lose_pairs(rng: np.random.Generator, events: pa.Table, targets: int) -> tuple[pa.Table, pa.Table]:
    """The log after the incident, and the lost pairs of at most `targets` users. Users and days lose unevenly."""
    user, edition = events["user_id"].to_numpy(), events["edition_id"].to_numpy()
    seconds = events["event_ts"].to_numpy().astype(np.int64)
    pair = user * (edition.max() + 1) + edition
    day = (seconds - LOG_START) // DAY
    risk = LOST_SHARE * rng.uniform(0.5, 1.5, user.max() + 1)[user] * rng.uniform(0.6, 1.4, day.max() + 1)[day]
    inside = (seconds >= INCIDENT_START) & (seconds < INCIDENT_END)
    lost = np.zeros(len(pair), bool)
    lost[inside] = np.isin(pair[inside], pair[inside & (rng.random(len(pair)) < risk)])
    lost &= ~np.isin(pair, pair[~inside & np.isin(user, user[lost])])  # a pair logged at another time is not lost
    chosen = rng.permutation(np.unique(user[lost]))[:targets]
    answers = events.filter(lost & np.isin(user, chosen)).group_by(["user_id", "edition_id"]).aggregate([])
    return events.filter(~lost), answers.sort_by([("user_id", "ascending"), ("edition_id", "ascending")])


def simulate(
    scale: float = 1, seed: int = 0, targets: int | None = None, catalogue_scale: float | None = None
) -> tuple[dict[str, pa.Table], pa.Table]:
    """The input tables by name, and the answers."""
    rng = np.random.default_rng(seed)
    catalogue_scale = catalogue_scale or scale
    genres = max(8, round(GENRES * min(catalogue_scale, 1) ** 0.5))
    books = make_books(rng, max(50, round(AUTHORS * catalogue_scale)), genres)
    ids = make_edition_ids(rng, books)
    readers = max(20, round(READERS * scale))
    events = make_events(rng, books, ids, readers, round(RUNS * readers / READERS))
    interactions, answers = lose_pairs(rng, events, targets or round(TARGETS * readers / READERS))
    tables = {
        "interactions": interactions,
        "targets": pa.table({"user_id": pc.unique(answers["user_id"])}),
        "users": make_users(rng, round(USERS * readers / READERS)),
    }
    return tables | make_catalogue(rng, books, ids, genres), answers


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("--scale", type=float, default=1, help="1 is the real size")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--answers", type=Path, help="write the lost pairs to this CSV file")
    parser.add_argument("--targets", type=int, help="the number of targets, whatever the scale")
    parser.add_argument("--catalogue-scale", type=float, help="the catalogue's scale, if it is not the log's")
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    args = parser.parse_args()
    tables, answers = simulate(args.scale, args.seed, args.targets, args.catalogue_scale)
    args.out.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        path = args.out / f"{name}.{args.format}"
        if args.format == "csv":
            pyarrow.csv.write_csv(table, path)
        else:
            pyarrow.parquet.write_table(table, path, compression="zstd", row_group_size=122_880, store_schema=False)
    if args.answers:
        args.answers.parent.mkdir(parents=True, exist_ok=True)
        pyarrow.csv.write_csv(answers, args.answers)


if __name__ == "__main__":
    main()
