import csv
import math
import re
import shutil
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

from engine.errors import DataError
from tests.support import ROOT, load_script, open_task, rows, write_data

GENERATOR = load_script("data/santander/generate.py")
DEMO = "--scale 0.015 --variables 20 --format parquet"


def simulate(size=900, variables=4, fake_share=0.5, seed=1):
    """train, test and answers as dicts of columns."""
    (chunk,) = GENERATOR["simulate"](size, variables, fake_share, seed)
    return [chunk[name].to_pydict() for name in ("train", "test", "answers")]


def santander(folder, train, test, **options):
    write_data(folder, "santander", train=train, test=test)
    return open_task(folder, "santander", **options)


def variables_of(table):
    return sorted(name for name in table if name.startswith("var_"))


def real_rows(test):
    counts = {name: Counter(test[name]) for name in variables_of(test)}
    return [any(counts[name][test[name][row]] == 1 for name in counts) for row in range(len(test["ID_code"]))]


def real_counts(train, test, name):
    return Counter(train[name] + [value for value, real in zip(test[name], real_rows(test), strict=True) if real])


def submitted(project):
    with (project.settings.out / "submission.csv").open() as file:
        return {row["ID_code"]: float(row["target"]) for row in csv.DictReader(file)}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    project = open_task(tmp_path_factory.mktemp("demo"), "santander", demo=True)
    project.build()
    return project


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A built task, with its train and test."""
    train, test, _ = simulate()
    project = santander(tmp_path_factory.mktemp("small"), train, test)
    project.build()
    return project, train, test


def test_the_demo_is_what_the_generator_writes(tmp_path):
    assert DEMO in GENERATOR["__doc__"]
    GENERATOR["main"]([str(tmp_path), *DEMO.split()])
    for name in ("train.parquet", "test.parquet"):
        assert pq.read_table(tmp_path / name) == pq.read_table(ROOT / "data/santander/demo" / name)


def test_the_generator_writes_every_chunk_and_answers_for_real_rows_only(tmp_path):
    GENERATOR["main"]([str(tmp_path), "--scale", "0.11", "--variables", "2", "--answers", str(tmp_path / "a.csv")])
    train, test, answers = (pyarrow.csv.read_csv(tmp_path / f"{name}.csv") for name in ("train", "test", "a"))
    assert train.column_names == ["ID_code", "target", "var_0", "var_1"]
    assert [len(table["ID_code"].unique()) for table in (train, test, answers)] == [22_000, 22_000, 11_000]


def test_every_fake_row_is_found_and_no_real_one(demo):
    *_, answers = simulate(3000, 20, seed=0)
    assert {name for name, *_, is_real in rows(demo, "test_rows") if is_real} == set(answers["ID_code"])


def test_a_test_file_without_fakes_keeps_every_row(tmp_path):
    train, test, _ = simulate(200, fake_share=0)
    assert santander(tmp_path, train, test).arrow("test_rows")["is_real"].to_pylist() == [True] * 200


def test_the_default_beats_naive_bayes_on_the_demo(demo):
    train, test, answers = simulate(3000, 20, seed=0)
    values = [np.array([table[name] for name in variables_of(table)]).T for table in (train, test)]
    bayes = GaussianNB().fit(values[0], train["target"]).predict_proba(values[1])[:, 1]
    ours, theirs = (
        roc_auc_score(answers["label"], [scores[name] for name in answers["ID_code"]])
        for scores in (submitted(demo), dict(zip(test["ID_code"], bayes, strict=True)))
    )
    assert ours > theirs > 0.8


@pytest.mark.parametrize("seed", range(3))
def test_values_are_counted_exactly_over_training_and_real_test_rows(tmp_path, seed):
    random = np.random.default_rng(seed)
    values = 1 + np.arange(40) * 1e-10  # all one number in float32

    def table(prefix, size):
        ids = [f"{prefix}{row}" for row in random.permutation(size)]
        return {"ID_code": ids, **{name: random.choice(values, size).tolist() for name in ("var_a", "var_b")}}

    train, test = table("train", 50) | {"target": [0, 1] * 25}, table("test", 60)
    assert 0 < sum(real_rows(test)) < 60
    project = santander(tmp_path, train, test)
    ids = {row[1]: row[0] for name in ("train_rows", "test_rows") for row in rows(project, name)}
    levels = {(ids[row], cell // 4096): cell % 64 for row, cell in rows(project, "row_cells")}
    wide = {row["ID_code"]: row for name in ("wide_train", "wide_test") for row in project.arrow(name).to_pylist()}
    assert list(wide)[:50] == sorted(train["ID_code"])  # sorting 600 columns later would not fit in 1GB
    assert len(levels) == 2 * 110
    for number, name in enumerate(["var_a", "var_b"], 1):
        counts = real_counts(train, test, name)
        for row, value in zip(train["ID_code"] + test["ID_code"], train[name] + test[name], strict=True):
            assert levels[row, number] == round(5 * math.sqrt(max(counts[value], 1))) - 5
            assert wide[row][f"{name}_frequency"] == counts[value]
            assert wide[row][f"{name}_product"] == pytest.approx(value * counts[value])


def test_the_smooth_estimates_follow_from_the_other_folds_rows(small):
    project, *_ = small
    labelled = {row["row_id"]: row for row in project.arrow("train_rows").to_pylist()}
    places = [(cell // 4096, cell // 64 % 64, labelled[row]) for row, cell in rows(project, "row_cells") if row > 0]
    for estimate in project.arrow("bin_estimates").to_pylist()[::7]:
        bins, labels = np.array(
            [
                (place, row["target"])
                for variable, place, row in places
                if variable == estimate["variable"] and row["fold"] != estimate["fold"]
            ]
        ).T
        base_rate = (labels.sum() + 0.5) / (len(labels) + 1)
        weights = np.maximum(1 - abs(bins - estimate["bin"]) / 5, 0)
        rate = (weights @ labels + 100 * base_rate) / (weights.sum() + 100)
        assert estimate["smooth_effect"] == pytest.approx(np.log(rate / (1 - rate) * (1 - base_rate) / base_rate))
        assert estimate["z"] == pytest.approx((estimate["bin"] - bins.mean()) / bins.std())
        shift = (bins[labels == 1].mean() - bins[labels == 0].mean()) / bins.std()
        assert estimate["shift"] == pytest.approx(shift, rel=0.02)


def test_adding_up_cells_equals_a_logistic_regression_on_rows(small):
    project, *_ = small
    training = project.pandas("combiner_rows")
    features = training.filter(like="by_")
    mean, deviation = features.mean(), features.std(ddof=0)
    model = LogisticRegression(C=1 / 10, tol=1e-10, max_iter=1000).fit((features - mean) / deviation, training.target)
    cells = project.pandas("test_rows").merge(project.pandas("row_cells")).merge(project.pandas("combiner_cells"))
    sums = cells.groupby("ID_code")[list(features)].sum()
    expected = dict(zip(sums.index, model.predict_proba((sums - mean) / deviation)[:, 1], strict=True))
    assert submitted(project) == pytest.approx(expected, abs=1e-3)  # two solvers stop at different points


def test_a_folds_labels_change_only_the_other_folds_evidence(small, tmp_path):
    project, train, test = small
    before = project.pandas("combiner_rows").set_index("ID_code").sort_index()
    labels = zip(train["ID_code"], train["target"], strict=True)
    flipped = train | {"target": [label ^ int(before.fold[name] == 0) for name, label in labels]}
    after = santander(tmp_path, flipped, test).pandas("combiner_rows").set_index("ID_code").sort_index()
    changed = (before != after).filter(like="by_").any(axis=1)
    assert changed.equals(before.fold != 0)


def test_rows_and_columns_in_another_order_give_the_same_submission(small, tmp_path):
    project, *tables = small
    order = np.random.default_rng(0).permutation(900)
    shuffled = [pa.table(table).take(order).select(list(table)[::-1]).to_pydict() for table in tables]
    other = santander(tmp_path, *shuffled, threads=2)
    assert other.build().files[0].read_bytes() == (project.settings.out / "submission.csv").read_bytes()


def test_a_handful_of_rows_with_a_constant_variable_and_an_outlier_still_builds(tmp_path):
    train = {"ID_code": list("abcdefghijkl"), "target": [1, 1, 1] + [0] * 9, "var_0": [7.0] * 12}
    train["var_1"] = [float(row) for row in range(12)]
    project = santander(tmp_path, train, {"ID_code": ["a", "z"], "var_0": [7.0, 8.0], "var_1": [1e300, -5.0]})
    project.build()
    assert [0 < score < 1 for score in submitted(project).values()] == [True, True]


def test_one_class_only_is_refused(tmp_path):
    train, test, _ = simulate(50)
    with pytest.raises(DataError, match="same target"):
        santander(tmp_path, train | {"target": [0] * 50}, test).build()


@pytest.mark.parametrize(("ids", "problem"), [(slice(1, None), "needs a target"), (slice(None), "only ID_codes")])
def test_a_submission_must_hold_exactly_the_test_rows(small, tmp_path, ids, problem):
    project, _, test = small
    names = test["ID_code"][ids] + ["stranger"] * (ids.start is None)
    pyarrow.csv.write_csv(pa.table({"ID_code": names, "target": [0.5] * len(names)}), tmp_path / "theirs.csv")
    with pytest.raises(DataError, match=problem):
        project.score(tmp_path / "theirs.csv")


def test_validation_holds_out_each_row_once_in_stratified_folds(small):
    project, train, _ = small
    truth = project.pandas("validation.truth")
    assert sorted(zip(truth.ID_code, truth.label, strict=True)) == sorted(
        zip(train["ID_code"], train["target"], strict=True)
    )
    sizes = truth.groupby(["label", "fold"]).size().unstack()
    assert sizes.shape == (2, 5)
    assert (sizes.max(axis=1) - sizes.min(axis=1) <= 1).all()
    held_out = set(zip(truth.fold, truth.ID_code, strict=True))
    kept, hidden = project.pandas("validation.train"), project.pandas("validation.test")
    assert len(kept) == 4 * 900
    assert held_out.isdisjoint(zip(kept.fold, kept.ID_code, strict=True))
    assert held_out < set(zip(hidden.fold, hidden.ID_code, strict=True))
    assert "target" not in hidden


def test_the_centroid_baseline_is_the_distance_from_the_mean_training_row(small):
    project, train, test = small
    centre = [np.mean(train[name]) for name in variables_of(train)]
    points = zip(*(test[name] for name in variables_of(test)), strict=True)
    expected = {name: math.dist(point, centre) for name, point in zip(test["ID_code"], points, strict=True)}
    assert dict(rows(project, "centroid_distances")) == pytest.approx(expected)


def test_every_variant_learns_and_none_repeats_another(tmp_path):
    train, test, answers = simulate(2000)
    short = {f"models.{model}.settings.num_iterations": 30 for model in ("raw", "wide", "wide_xgboost")}
    seen = set()
    for variant in (None, "raw", "frequencies", "wide", "blend", "pseudo_labels"):
        project = santander(tmp_path, train, test, variant=variant, parameters=short)
        scores = dict(rows(project, "submission"))
        real = tuple(scores[name] for name in answers["ID_code"])
        assert roc_auc_score(answers["label"], real) > 0.75, variant
        seen.add(real)
    assert len(seen) == 6


def test_pseudo_labels_go_to_the_surest_real_test_rows_in_the_classes_proportions(small):
    project, train, _ = small
    real = project.pandas("test_rows").query("is_real")
    ranked = real.assign(score=real.ID_code.map(submitted(project))).sort_values("score").row_id.tolist()
    rate = np.mean(train["target"])
    positives, negatives = (round(0.3 * share * len(ranked)) for share in (rate, 1 - rate))
    expected = dict.fromkeys(ranked[:negatives], 0) | dict.fromkeys(ranked[-positives:], 1)
    assert {row: label for row, _, label in rows(project, "pseudo_labels")} == expected


def test_the_audit_passes(small):
    project, *_ = small
    assert project.audit().ok


def test_the_audit_catches_a_count_that_reads_the_labels(tmp_path):
    shutil.copytree(ROOT / "sql/santander", tmp_path / "sql/santander")
    (tmp_path / "models").mkdir()
    shutil.copy(ROOT / "models/santander.toml", tmp_path / "models")
    step = tmp_path / "sql/santander/rows/row_cells.sql"
    step.write_text(step.read_text().replace("true as is_real", "target = 1 as is_real"))
    train, test, _ = simulate()
    audit = santander(tmp_path, train, test).audit()
    assert not audit.ok
    assert "combiner" in repr(audit).splitlines()[0]


def test_the_documented_queries_run(demo, capfd):
    queries = re.findall(r"```sql\n(.*?)```", (ROOT / "docs/santander.md").read_text(encoding="utf-8"), re.DOTALL)
    assert demo.shell("".join(queries)) == 0
    printed = capfd.readouterr().out
    for expected in ("fake_rows", "1500", "spread_ratio", "█", "correlation", "four_or_more"):
        assert expected in printed
