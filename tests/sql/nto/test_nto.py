"""The built-in task on simulated and hand-made logs."""

import math
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest

import engine
from tests.support import ROOT, load_script

START, END = datetime(2025, 10, 1), datetime(2025, 11, 1)
COLUMNS = ("user_id", "edition_id", "event_type", "rating", "event_ts")
QUICK = {"replays.incident.folds": 1, "models.ranker.settings.num_iterations": 40}


def task(folder, tables, threads=1, variant=None, **parameters):
    (folder / "data").mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        pq.write_table(table, folder / "data" / f"{name}.parquet")
    options = {"memory": "4GB", "threads": threads, "variant": variant, "parameters": QUICK | parameters}
    return engine.open_task("nto", folder=ROOT, data=folder / "data", out=folder / "out", **options)


def log(events, targets):
    columns = dict(zip(COLUMNS, zip(*events, strict=True), strict=True))
    columns["rating"] = pa.array(columns["rating"], pa.float64())
    return {"interactions": pa.table(columns), "targets": pa.table({"user_id": targets})}


def pairs(table):
    return set(zip(table["user_id"].to_pylist(), table["edition_id"].to_pylist(), strict=True))


def lists(table):
    found = defaultdict(list)
    for row in table.sort_by("rank").to_pylist():
        found[row["user_id"]].append(row["edition_id"])
    return found


def ndcg(submission, answers):
    lost, total = pairs(answers), 0
    counts = Counter(user for user, _ in lost)
    for user, editions in lists(submission).items():
        gain = sum(1 / math.log2(place + 2) for place, edition in enumerate(editions) if (user, edition) in lost)
        total += gain and gain / sum(1 / math.log2(place + 2) for place in range(min(20, counts[user])))
    return total / len(counts)


@pytest.fixture(scope="module")
def simulated():
    """A simulated case with every ordinary oddity added."""
    tables, answers = load_script("data/nto/generate.py")["simulate"](0.04, 1)
    events, targets = tables["interactions"], tables["targets"]["user_id"].to_pylist()
    popular = [edition for edition, _ in Counter(events["edition_id"].to_pylist()).most_common(300)]
    odd = [(-5, edition, 1, None, START - timedelta(days=90)) for edition in popular]  # has seen every hit
    odd += [(2**63 - 1, edition, 2, 7, START) for edition in (2**63 - 1, 2**53 + 1, -(2**63))]  # not in the catalogue
    odd += [(2**63 - 2, edition, 2, 7, START) for edition in (2**63 - 1, -(2**63))]
    extra = log(odd, [*targets, targets[0], -5, -6, 2**63 - 2])  # -6 has no history
    tables["interactions"] = pa.concat_tables([events, events[:50], extra["interactions"].cast(events.schema)])
    return tables | {"targets": extra["targets"]}, answers


@pytest.fixture(scope="module")
def built(simulated, tmp_path_factory):
    project = task(tmp_path_factory.mktemp("nto"), simulated[0])
    project.build()
    return project


@pytest.fixture(scope="module")
def submission(built):
    return pyarrow.csv.read_csv(built.settings.out / "submission.csv")


def test_every_target_gets_twenty_different_unseen_editions(simulated, submission):
    tables, _ = simulated
    found = lists(submission)
    assert found.keys() == set(tables["targets"]["user_id"].to_pylist())
    assert {(len(editions), len(set(editions))) for editions in found.values()} == {(20, 20)}
    assert not pairs(submission) & pairs(tables["interactions"])


def test_huge_ids_stay_exact(built):
    assert (2**63 - 2, 2**53 + 1) in pairs(built.arrow("by_neighbours"))


def test_the_ranker_beats_popularity_by_far(simulated, submission, tmp_path):
    tables, answers = simulated
    popular = task(tmp_path, tables, variant="popularity").arrow("submission")
    assert ndcg(submission, answers) > 2 * ndcg(popular, answers) > 0


def test_lost_editions_that_nobody_logged_are_recovered(simulated, submission):
    tables, answers = simulated
    logged = set(tables["interactions"]["edition_id"].to_pylist())
    assert any(edition not in logged for _, edition in pairs(submission) & pairs(answers))


def test_row_order_and_threads_change_no_byte(simulated, built, tmp_path):
    rng = random.Random(0)
    shuffled = {name: table.take(rng.sample(range(len(table)), len(table))) for name, table in simulated[0].items()}
    task(tmp_path, shuffled, threads=2).build()
    assert (tmp_path / "out/submission.csv").read_bytes() == (built.settings.out / "submission.csv").read_bytes()


def test_a_replay_hides_about_a_fifth_of_the_window_and_targets_those_who_lost(simulated, built):
    events = simulated[0]["interactions"]
    inside = pairs(events.filter([START <= time < END for time in events["event_ts"].to_pylist()]))
    truth = pairs(built.arrow("incident.truth"))
    assert truth <= inside
    assert len(truth) / len(inside) == pytest.approx(0.2, abs=0.03)
    assert pairs(built.arrow("incident.interactions")) == pairs(events) - truth
    assert set(built.arrow("incident.targets")["user_id"].to_pylist()) == {user for user, _ in truth}


def test_sampling_negatives_changes_no_feature_and_adds_no_lost_pair(simulated, built, tmp_path):
    whole = task(tmp_path, simulated[0], **{"replays.incident.parameters.shortlist_share": 1.0})
    every = {(row["user_id"], row["edition_id"]): row for row in whole.arrow("training_rows").to_pylist()}
    sample = built.arrow("training_rows").to_pylist()
    assert len(sample) < len(every) / 2
    assert all(row == every[row["user_id"], row["edition_id"]] for row in sample)
    proposed_and_lost = pairs(built.arrow("incident.candidates")) & pairs(built.arrow("incident.truth"))
    assert {(row["user_id"], row["edition_id"]) for row in sample if row["label"]} == proposed_and_lost


def slow_neighbours(events, reach):
    logs, weights = defaultdict(list), defaultdict(list)
    for user, edition, kind, _, time in events:
        logs[user].append((time, edition, kind))
    for own in map(sorted, logs.values()):
        for place, (time, anchor, kind) in enumerate(own):
            for other_place, (other_time, edition, other_kind) in enumerate(own):
                if 0 < (steps := abs(place - other_place)) <= reach:
                    agreement = {(2, 2): 1, (1, 1): 0.7}.get((kind, other_kind), 0.4)
                    delay = 1 + 0.1 * math.log1p(abs(time - other_time).total_seconds() / 120)
                    weights[anchor, edition].append(steps**-0.7 * agreement / delay)
    counts = Counter(edition for _, edition, *_ in events)
    return {
        (anchor, edition): sum(met) / (counts[anchor] + 1) * (1 - 0.85 / len(met) + (abs(anchor - edition) < 100))
        for (anchor, edition), met in weights.items()
        if counts[anchor] > 1
    }


@pytest.mark.parametrize("seed", range(3))
def test_neighbours_agree_with_a_slow_reference(tmp_path, seed):
    rng = random.Random(seed)
    events = [
        (user, 60 * edition, rng.choice([1, 2]), None, START + timedelta(days=rng.randrange(-5, 40, 4)))
        for user in range(12)
        for edition in rng.sample(range(25), rng.randint(1, 12))
    ]
    found = task(tmp_path, log(events, list(range(12))), reach=3, faintest_link=0.0).arrow("neighbours").to_pylist()
    strengths = {(row["anchor_id"], row["edition_id"]): row["strength"] for row in found}
    assert strengths == pytest.approx(slow_neighbours(events, 3), abs=1e-7)


def test_a_long_log_is_cut_to_the_part_around_the_window_but_stays_seen(tmp_path):
    events = [(1, day, 2, None, START + timedelta(days=day)) for day in range(-500, 500)]
    project = task(tmp_path, log(events, [1]), longest_log=100)
    kept = set(project.arrow("events")["edition_id"].to_pylist())
    assert set(range(31)) <= kept
    assert len(kept) == 101
    assert len(project.arrow("seen")) == 1000


def test_titles_give_the_series_and_volume(tmp_path):
    titles = {
        "Дюна": ("dune", 1),
        "Дюна. Книга 2": ("dune", 2),
        "ДЮНА. Том 3. Дети Дюны (сборник)": ("dune", 3),
        "Rocky (1976)": ("rocky", 1),
        "Rocky II (1979)": ("rocky", 2),
        "Rocky 5": ("rocky", 5),
        "Rocky: The Early Years": ("rocky", 1),
        "1984": ("orwell", 1),
        "Fahrenheit 451": ("bradbury", 1),
        "": ("blank", 1),
        None: ("missing", 1),
    }
    ids, unknown = list(range(len(titles))), pa.nulls(len(titles), pa.int64())
    editions = {"edition_id": ids, "book_id": ids, "title": list(titles), "description": unknown.cast(pa.string())}
    editions |= dict.fromkeys(["author_id", "publication_year", "age_restriction", "language_id"], unknown)
    tables = log([(1, 1, 2, None, START)], [1]) | {"editions": pa.table(editions | {"publisher_id": unknown})}
    books = task(tmp_path, tables).arrow("books").sort_by("book_id")
    assert books["volume"].to_pylist() == [volume for _, volume in titles.values()]
    found, expected = books["series_id"].to_pylist(), [series for series, _ in titles.values()]
    assert [found.index(series) for series in found] == [expected.index(series) for series in expected]


def test_a_window_without_events_is_refused(tmp_path):
    events = [(1, 1, 2, None, START - timedelta(seconds=1)), (1, 2, 2, None, END)]
    with pytest.raises(engine.DataError, match="incident window holds no events"):
        task(tmp_path, log(events, [1])).build()


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda rows: rows[1:], "exactly 20 rows"),
        (lambda rows: [rows[0] | {"rank": 21}, *rows[1:]], "exactly 20 rows"),
        (lambda rows: [rows[0] | {"edition_id": rows[1]["edition_id"]}, *rows[1:]], "exactly 20 rows"),
        (lambda rows: rows[20:], "Every target needs a list"),
        (lambda rows: rows + [row | {"user_id": -7} for row in rows[:20]], "Only targets"),
    ],
)
def test_a_submission_that_breaks_a_rule_is_refused(built, submission, tmp_path, spoil, complaint):
    pyarrow.csv.write_csv(pa.Table.from_pylist(spoil(submission.to_pylist())), tmp_path / "spoilt.csv")
    with pytest.raises(engine.DataError, match=complaint):
        built.score(tmp_path / "spoilt.csv")


def test_the_committed_demo_has_the_generators_files_and_columns(simulated):
    demo = {path.stem: pq.read_schema(path).names for path in (ROOT / "data/nto/demo").iterdir()}
    assert demo == {name: table.column_names for name, table in simulated[0].items()}
