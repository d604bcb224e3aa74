import numpy as np
import pytest

from engine import DataError
from tests.support import open_task, write_data, write_task

TOML = """
output = "taste_candidates"

[models.taste]
learner = "als"
train = "pairs"
user = "reader"
item = "book"
weight = "weight"
recommend = "asked"
candidates = {candidates}
score = "asked"
settings = {{ factors = 2, alpha = 10, regularization = 1, iterations = 15 }}
"""
SOURCES = """
create table pairs (reader varchar, book bigint, weight double);
create table asked (reader varchar, book bigint);
"""
BIG = 2**60
# Two clubs of six. Each reader has all of their club's books but the one with their own number.
CLUBS = [(f"{reader:03}", BIG + book, 1.0) for reader in range(12) for book in range(12) if reader // 6 == book // 6]
PAIRS = [pair for pair in CLUBS if int(pair[0]) != pair[1] - BIG]
ASKED = [(f"{reader:03}", BIG + 3) for reader in range(12)] + [("stranger", BIG), ("000", 7)]


def project(folder, pairs=PAIRS, candidates=3, **options):
    write_task(folder, TOML.format(candidates=candidates), sources=SOURCES)
    write_data(
        folder,
        pairs=dict(zip(("reader", "book", "weight"), zip(*pairs, strict=True), strict=True)),
        asked=dict(zip(("reader", "book"), zip(*ASKED, strict=True), strict=True)),
    )
    return open_task(folder, **options)


def listed(task, table):
    return [tuple(row.values()) for row in task.arrow(table).to_pylist()]


@pytest.fixture(scope="module")
def clubs(tmp_path_factory):
    return project(tmp_path_factory.mktemp("clubs"), candidates=50)


def test_the_first_candidate_is_the_book_missing_from_the_club(clubs):
    firsts = {reader: book for reader, book, _, rank in listed(clubs, "taste_candidates") if rank == 1}
    assert firsts == {f"{reader:03}": BIG + reader for reader in range(12)}


def test_asking_for_too_many_candidates_gives_each_unseen_book_once(clubs):
    everything = {(f"{reader:03}", BIG + book) for reader in range(12) for book in range(12)}
    unseen = everything - {pair[:2] for pair in PAIRS}
    assert sorted(row[:2] for row in listed(clubs, "taste_candidates")) == sorted(unseen)


def test_a_score_is_the_product_of_the_factors_or_null_for_a_stranger(clubs):
    users, items = dict(listed(clubs, "taste_user_factors")), dict(listed(clubs, "taste_item_factors"))
    scores = {(reader, book): score for reader, book, score in listed(clubs, "taste_scores")}
    assert scores.keys() == set(ASKED)
    assert (scores.pop(("stranger", BIG)), scores.pop(("000", 7))) == (None, None)
    for (reader, book), score in scores.items():
        assert score == pytest.approx(np.dot(users[reader], items[book]), abs=1e-5)


def test_the_factors_solve_the_weighted_least_squares_problem(tmp_path):
    weighted = [(reader, book, 1.0 + book % 3) for reader, book, _ in PAIRS]
    task = project(tmp_path, weighted)
    users, items = dict(listed(task, "taste_user_factors")), dict(listed(task, "taste_item_factors"))
    matrix = np.array(list(users.values()))
    for book, factors in items.items():
        weights = {reader: weight for reader, other, weight in weighted if other == book}
        confidence = np.array([10 * weights.get(reader, 0.1) for reader in users])
        liked = np.array([reader in weights for reader in users])
        exact = np.linalg.solve(matrix.T * confidence @ matrix + np.eye(2), matrix.T @ (confidence * liked))
        assert factors == pytest.approx(exact, abs=1e-3)


def test_row_order_and_threads_change_nothing(tmp_path, clubs):
    other = project(tmp_path, PAIRS[::-1], candidates=50, threads=2)
    assert sorted(listed(other, "taste_candidates")) == sorted(listed(clubs, "taste_candidates"))


@pytest.mark.parametrize("extra", [PAIRS[0], ("new", 1, 0.0), ("new", 1, -1.0), ("new", 1, None)])
def test_a_repeated_pair_or_a_weight_not_above_zero_is_refused(tmp_path, extra):
    with pytest.raises(DataError, match="one row for each user and item, with a weight above 0"):
        project(tmp_path, [*PAIRS, extra]).build()
