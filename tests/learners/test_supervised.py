"""One contract for every supervised learner, on tables whose answers are known by construction."""

import json

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale

from engine import DataError, TaskError
from tests.support import open_task, write_data, write_task

LEARNERS = ["lightgbm", "xgboost", "linear"]
RANDOM = np.random.default_rng(0)
X, NOISE, COLOUR = RANDOM.normal(size=2000), RANDOM.normal(size=2000), RANDOM.choice(["red", "green", "Ж"], 2000)


def model(folder, label, columns="x, noise", options="", learner="lightgbm", scored="train", order=None, **settings):
    toml = f'output = "m_scores"\n[models.m]\nlearner = "{learner}"\ntrain = "train"\nscore = "scored"\n{options}\n'
    toml += "[models.m.settings]\n" + "".join(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())
    write_task(
        folder,
        toml,
        sources="create table t (id bigint primary key, x double, noise double, colour varchar)",
        train=f"-- key: id\nselect id, {columns}, {label} as label from t",
        scored=f"-- key: id\nfrom {scored}",
    )
    order = np.arange(2000) if order is None else order
    write_data(folder, t={"id": order, "x": X[order], "noise": NOISE[order], "colour": COLOUR[order]})
    return open_task(folder)


def scores(project, column="score"):
    return np.array(project.arrow("m_scores").sort_by("id")[column].to_pylist())


@pytest.mark.parametrize("learner", LEARNERS)
def test_the_feature_that_decides_is_learnt_and_named(tmp_path, learner):
    project = model(tmp_path, "x > 0", learner=learner)
    assert roc_auc_score(X > 0, scores(project)) > 0.99
    importances = project.pandas("m_importances").set_index("feature").importance
    assert importances["x"] > 0.9
    assert importances.sum() == pytest.approx(1)
    first = project.pandas("m_reasons").query("position == 1").sort_values("id")
    clear = np.abs(X) > 0.5
    assert set(first.feature[clear]) == {"x"}
    assert ((first.contribution > 0) == (X > 0))[clear].all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_scores_do_not_depend_on_the_order_of_rows(tmp_path, learner):
    settings = {"subsample": 0.5, "subsample_freq": 1} if learner == "lightgbm" else {}
    results = [
        scores(
            model(
                tmp_path / str(seed),
                "x > noise",
                learner=learner,
                order=np.random.default_rng(seed).permutation(2000),
                **settings,
            )
        )
        for seed in (1, 2)
    ]
    assert (results[0] == results[1]).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_unseen_category_scores_as_a_missing_one(tmp_path, learner):
    scored = "(values (1, 'Ж'), (2, 'red'), (3, 'mauve'), (4, null)) as t (id, colour)"
    cyrillic, red, unseen, missing = scores(model(tmp_path, "colour = 'Ж'", "colour", learner=learner, scored=scored))
    assert cyrillic > 0.9 > 0.1 > red
    assert unseen == missing


@pytest.mark.parametrize("learner", LEARNERS)
def test_weights_move_the_estimate(tmp_path, learner):
    project = model(tmp_path, "id % 2", "0 as flat, 1 + 2 * (id % 2) as w", 'weight = "w"', learner)
    assert scores(project) == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("learner", LEARNERS)
def test_each_group_has_its_own_model(tmp_path, learner):
    project = model(
        tmp_path, "(x > 0) = (id % 23 < 11)", "x, nullif(id % 23, 0) as g", 'group = "g"', learner, objective="binary"
    )
    assert roc_auc_score((X > 0) == (np.arange(2000) % 23 < 11), scores(project)) > 0.95


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_rows_out_of_fold_score_comes_from_the_other_folds(tmp_path, learner):
    scored = "(values (1, 0, 0), (2, 0, 1), (3, 0, 2), (4, 0, null)) as t (id, flat, fold)"
    label, columns = "[0, 30, 60][id % 3 + 1]", "0 as flat, id % 3 as fold"
    project = model(tmp_path, label, columns, 'fold = "fold"', learner, scored, objective="regression")
    assert scores(project) == pytest.approx([45, 30, 15, 30], abs=0.1)


def test_linear_models_agree_with_scikit_learn(tmp_path):
    features = scale(np.c_[X, NOISE])
    logistic = LogisticRegression(C=0.5, tol=1e-8).fit(features, X > NOISE**2).predict_proba(features)[:, 1]
    assert scores(model(tmp_path, "x > noise ** 2", learner="linear", l2=2)) == pytest.approx(logistic, abs=2e-3)
    ridge = Ridge(alpha=50).fit(features, 1000 + X * 9 + NOISE**2).predict(features)
    fitted = model(tmp_path, "1000 + x * 9 + noise ** 2", learner="linear", objective="regression", l2=50)
    assert scores(fitted) == pytest.approx(ridge, abs=5e-3)


def test_classes_may_be_text(tmp_path):
    project = model(
        tmp_path, "case when x < -0.5 then 'low' when x < 0.5 then 'mid' else 'top' end", objective="multiclass"
    )
    assert (scores(project, "prediction") == np.array(["low", "mid", "top"])[np.digitize(X, [-0.5, 0.5])]).mean() > 0.99
    first = project.arrow("m_scores").to_pylist()[0]
    assert dict(first["probabilities"])[first["prediction"]] == first["score"]
    assert sum(dict(first["probabilities"]).values()) == pytest.approx(1)
    assert (project.pandas("m_reasons").query("position == 1").feature == "x").mean() > 0.99


def test_a_ranker_orders_rows_within_their_lists(tmp_path):
    label = "x = max(x) over (partition by id % 200)"
    project = model(
        tmp_path, label, "x, id % 200 as list", 'query = "list"', objective="lambdarank", min_data_in_leaf=100
    )
    assert (scores(project).reshape(10, 200).argmax(axis=0) == X.reshape(10, 200).argmax(axis=0)).mean() > 0.7


@pytest.mark.parametrize("learner", ["lightgbm", "xgboost"])
def test_early_stopping_does_not_learn_noise(tmp_path, learner):
    project = model(tmp_path, "hash(id) % 2", options="early_stopping = 5", learner=learner, num_iterations=300)
    assert "early stopping chose" in project.build().notes[0]
    assert (
        scores(project).std() < 0.1 < scores(model(tmp_path, "hash(id) % 2", learner=learner, num_iterations=300)).std()
    )


def test_seeds_are_averaged(tmp_path):
    settings = {"subsample": 0.5, "subsample_freq": 1, "num_iterations": 10}
    single = [scores(model(tmp_path, "x > noise", seed=seed, **settings)) for seed in (0, 1)]
    assert (single[0] != single[1]).any()
    assert scores(model(tmp_path, "x > noise", options="seeds = 2", **settings)) == pytest.approx(
        np.mean(single, axis=0)
    )


def test_max_rows_keeps_the_positives_and_weights_the_rest_up(tmp_path):
    project = model(tmp_path, "id % 20 = 0", "0 as flat", "max_rows = 600")
    assert (
        "600 of 2,000 rows (max_rows), sampled 100% of the positives and 26.3% of the rest" in project.build().notes[0]
    )
    assert scores(project) == pytest.approx(0.05, abs=0.007)


def test_streamed_rows_are_learnt_as_well_as_rows_held_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("engine.learners.lightgbm_trees._SAMPLE_CELLS", 1000)
    project = model(tmp_path, "(x > 0) = (colour = 'red')", "x, colour", "early_stopping = 20")
    assert roc_auc_score((X > 0) == (COLOUR == "red"), scores(project)) > 0.99


@pytest.mark.parametrize(
    ("label", "error", "message"),
    [
        ("0", DataError, "label is 0 in all 2,000 rows of train"),
        ("id % 3", DataError, "label is 2 in train, but this objective needs 0 or 1"),
        ("null::int", DataError, "no rows with a label"),
        ("colour", TaskError, "the label label is a VARCHAR"),
    ],
)
def test_a_label_that_cannot_be_learnt_is_refused(tmp_path, label, error, message):
    with pytest.raises(error, match=message):
        model(tmp_path, label).build()


def test_wide_rows_reach_the_learner_in_key_order_too(tmp_path, monkeypatch):
    options = {"order": np.random.default_rng(1).permutation(2000), "subsample": 0.5, "subsample_freq": 1}
    sorted_by_duckdb = scores(model(tmp_path / "narrow", "x > noise", **options))
    monkeypatch.setattr("engine.learners.rows._WIDE", 0)
    assert (scores(model(tmp_path / "wide", "x > noise", **options)) == sorted_by_duckdb).all()


def test_no_rows_to_score_gives_an_empty_table(tmp_path):
    assert len(scores(model(tmp_path, "x > 0", scored="train where false"))) == 0


@pytest.mark.parametrize("options", ['categorical = ["k"]', 'fold = "k"', 'group = "k"'])
def test_values_that_are_matched_must_have_one_type_in_both_tables(tmp_path, options):
    scored = "(select * replace (k::double as k) from train)"
    with pytest.raises(TaskError, match="k is a BIGINT in training but a DOUBLE in scored"):
        model(tmp_path, "x > 0", "x, id % 3 as k", options, scored=scored).build()


def test_a_linear_model_keeps_every_digit_of_a_large_label(tmp_path):
    project = model(tmp_path, "1700000000 + x * 60", learner="linear", objective="regression", l2=0)
    assert scores(project) - 1700000000 == pytest.approx(X * 60, abs=0.1)
