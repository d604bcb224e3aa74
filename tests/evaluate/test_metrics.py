import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics as outside

from engine import DataError
from engine.database import Database
from engine.evaluate.judging import Judge, difference
from engine.evaluate.metrics import find_metric
from engine.task.config import Validation

POINTWISE = {
    "auc": outside.roc_auc_score,
    "average_precision": outside.average_precision_score,
    "log_loss": outside.log_loss,
    "accuracy": lambda labels, scores: outside.accuracy_score(labels, scores > 0.5),
    "mae": outside.mean_absolute_error,
    "rmse": outside.root_mean_squared_error,
}


@pytest.fixture
def measure(tmp_path):
    def run(name, predictions, truth, file="values", **declared):
        database.backend.con.register("p", pa.table(predictions))
        database.backend.con.register("t", pa.table(truth))
        key = ("user", "item") if "user" in truth else ("id",)
        judge = Judge(database, Validation(metrics=[name], **declared), key, ["from p"], ["from t"])
        return judge.measure(find_metric(name), tmp_path / file)

    with Database() as database:
        run.database = database
        yield run


def binary(seed, rows=400):
    random = np.random.default_rng(seed)
    scores = random.integers(1, 20, rows) / 20  # many ties
    return (random.random(rows) < scores / 2).astype(int), scores


def tables(labels, scores):
    return {"id": range(len(labels)), "score": scores}, {"id": range(len(labels)), "label": labels}


@pytest.mark.parametrize("name", POINTWISE)
def test_values_agree_with_scikit_learn_and_errors_with_the_bootstrap(measure, name):
    labels, scores = binary(1)
    found = measure(name, *tables(labels, scores))
    assert found.value == pytest.approx(POINTWISE[name](labels, scores), abs=1e-9)
    resamples = np.random.default_rng(0).integers(400, size=(200, 400))
    spread = np.std([POINTWISE[name](labels[rows], scores[rows]) for rows in resamples])
    assert found.standard_error == pytest.approx(spread, rel=0.2)


def test_metrics_over_classes_agree_with_scikit_learn(measure):
    random, classes = np.random.default_rng(0), np.array(["a", "b", "c"])
    chances, labels = random.dirichlet([1, 1, 1], 50), random.choice(classes, 50)
    maps = pa.array([list(zip(classes, row, strict=True)) for row in chances], pa.map_(pa.string(), pa.float64()))
    predictions, truth = tables(labels, classes[chances.argmax(axis=1)])
    predictions["probabilities"] = maps
    assert measure("log_loss", predictions, truth).value == pytest.approx(outside.log_loss(labels, chances))
    assert measure("accuracy", predictions, truth).value == outside.accuracy_score(labels, predictions["score"])


@pytest.mark.parametrize("seed", range(3))
def test_ranking_metrics_agree_with_scikit_learn(measure, seed):
    random = np.random.default_rng(seed)
    scores, relevant = random.random((30, 12)), random.random((30, 12)) < 0.2
    relevant[0] = False  # a list with nothing to find counts, as 0
    users, items = np.indices(scores.shape)
    predictions = {"user": users.ravel(), "item": items.ravel(), "score": scores.ravel()}
    truth = {"user": users[relevant], "item": items[relevant]}
    in_top = scores >= np.sort(scores)[:, [-5]]
    expected = {
        "ndcg@5": outside.ndcg_score(relevant, scores, k=5),
        "recall@5": outside.recall_score(relevant, in_top, average="samples", zero_division=0),
        "map@12": np.mean(
            [outside.average_precision_score(r, s) if r.any() else 0 for r, s in zip(relevant, scores, strict=True)]
        ),
    }
    for name, value in expected.items():
        assert measure(name, predictions, truth, query="user").value == pytest.approx(value), name


def test_relevant_pairs_and_users_that_the_predictions_miss_still_count(measure):
    predictions = {"user": [1, 1], "item": [7, 8], "rank": [1, 2]}
    truth = {"user": [1, 1, 2], "item": [8, 9, 7]}
    options = {"query": "user", "prediction": "rank", "ascending": True}
    second = 1 / np.log2(3)
    assert measure("ndcg@20", predictions, truth, **options).value == pytest.approx(second / (1 + second) / 2)
    assert measure("map@20", predictions, truth, **options).value == pytest.approx(1 / 2 / 2 / 2)


def test_ties_do_not_break_by_row_order(measure):
    users, items = (axis.ravel() for axis in np.indices((500, 10)))
    predictions, truth = (
        {"user": users, "item": items, "score": np.zeros(5000)},
        {"user": range(500), "item": [0] * 500},
    )
    assert measure("recall@1", predictions, truth, query="user").value == pytest.approx(0.1, abs=0.05)


def test_a_row_without_a_prediction_is_an_error_not_a_better_score(measure):
    with pytest.raises(DataError, match="cannot judge 1 rows, such as 3"):
        measure("auc", {"id": [1, 2], "score": [0.1, 0.9]}, {"id": [1, 2, 3], "label": [0, 1, 1]})


def test_a_paired_interval_tells_a_gain_from_noise(measure, tmp_path):
    labels, scores = binary(2, 2000)
    jitter = np.random.default_rng(0).normal(0, 0.001, 2000)
    versions = {"before": scores, "gain": scores + 0.01 * labels, "noise": scores + jitter}
    found = {file: measure("auc", *tables(labels, values), file) for file, values in versions.items()}
    measure("auc", *tables(labels[:99], scores[:99]), "others")
    gaps = {
        file: difference(measure.database, find_metric("auc"), tmp_path / file, tmp_path / "before")
        for file in (*versions, "others")
    }
    assert [gaps[file].verdict for file in versions] == ["same", "better", "within noise"]
    assert gaps["gain"].value == pytest.approx(found["gain"].value - found["before"].value)
    assert gaps["gain"].value < 2 * 1.4 * found["before"].standard_error, "unpaired errors would not have shown it"
    assert gaps["others"] is None


@pytest.mark.parametrize("name", ["auc", "recall@5"])
def test_repeated_predictions_are_an_error_not_a_better_score(measure, name):
    predictions, truth = {"user": [1, 1], "item": [7, 7], "score": [1, 1]}, {"user": [1], "item": [7], "label": [1]}
    with pytest.raises(DataError, match=r"2 rows for \(user, item\) = \(1, 7\)"):
        measure(name, predictions, truth, query="user")


def test_ascending_turns_only_the_metrics_of_order(measure):
    assert measure("auc", *tables([0, 1], [2, 1]), ascending=True).value == 1
    assert measure("mae", *tables([0, 1], [2, 1]), ascending=True).value == 1
    assert measure("accuracy", *tables([0, 1], [True, True])).value == 0.5
