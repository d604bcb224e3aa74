import csv
import random
from datetime import datetime, timedelta

import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

import engine
from tests.sql.kaggleforces.reference import Reference, grouped, team_of, top3
from tests.support import ROOT, load_script, open_task, run_cli, write_data

simulate = load_script("data/kaggleforces/generate.py")["simulate"]

KEY = ("CompetitionId", "UserId")
NOT_FEATURES = {*KEY, "as_of", "is_test", "label", "fold"}
STRANGER, NEWCOMER = 10**6, 10**6 + 1


def project_on(folder, train, test, **options):
    write_data(folder, "kaggleforces", train=pa.Table.from_pylist(train), test=pa.Table.from_pylist(test))
    return open_task(folder, "kaggleforces", **options)


def keyed(project, table):
    return {(row["CompetitionId"], row["UserId"]): row for row in project.arrow(table).to_pylist()}


def submitted(folder):
    with (folder / "build/kaggleforces/submission.csv").open() as file:
        return {row["Id"]: float(row["pred_score"]) for row in csv.DictReader(file)}


def assert_agree(actual, expected):
    assert {key: row["label"] for key, row in actual.items()} == {key: row["label"] for key, row in expected.items()}
    for name in next(iter(actual.values())).keys() - NOT_FEATURES:
        column = [actual[key][name] for key in expected]
        assert column == pytest.approx([row[name] for row in expected.values()], rel=1e-5, abs=1e-5), name


@pytest.fixture(scope="module")
def data():
    """Starts fall on a grid of 73 days, so that many coincide and many lie exactly two years apart."""
    history, test, _ = simulate(0.02, seed=1)
    train, test = history.to_pylist(), test.to_pylist()
    for row in train:
        for name in ("EnabledDate", "DeadlineDate"):
            row[name] -= (row[name] - datetime(2000, 1, 1)) % timedelta(days=73)
    outsiders = [test[0] | {"UserId": NEWCOMER}, test[0] | {"UserId": STRANGER, "TeamId": -1}]
    return train, test + outsiders


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("kaggleforces")


@pytest.fixture(scope="module")
def project(folder, data):
    project = project_on(folder, *data)
    project.build()
    return project


@pytest.fixture(scope="module")
def expected(data):
    return Reference(*data).features()


def since_2014(features, train):
    earlier = {row["CompetitionId"] for row in train if row["EnabledDate"].year < 2014}
    return {key: row for key, row in features.items() if key[0] not in earlier}


def test_the_fixture_has_ties_overlaps_teams_and_reunions(data, expected):
    train, _ = data
    careers = grouped(train, lambda row: row["UserId"]).values()
    pairs = [(one, other) for career in careers for one in career for other in career if one is not other]
    assert any(one["EnabledDate"] == other["EnabledDate"] for one, other in pairs)
    assert any(one["EnabledDate"] < other["EnabledDate"] <= one["DeadlineDate"] for one, other in pairs)
    assert any(other["EnabledDate"] - one["EnabledDate"] == timedelta(days=730) for one, other in pairs)
    for name in ("n_gold", "team_new_pairs", "team_top3_together"):
        assert any(row[name] for row in expected.values())


def test_the_28_published_features_match_brute_force_on_training_and_test_rows(project, data, expected):
    actual = keyed(project, "published_features")
    assert len(next(iter(actual.values())).keys() - NOT_FEATURES) == 28
    assert {row["is_test"] for row in actual.values()} == {False, True}
    assert_agree(actual, since_2014(expected, data[0]))


def test_the_default_features_match_brute_force(project, expected):
    assert_agree(keyed(project, "features"), expected)


def test_ended_only_ignores_competitions_that_were_still_running(tmp_path, data, expected):
    project = project_on(tmp_path, *data, variant="ended_only")
    ended = Reference(*data, ended_only=True).features()
    assert len(ended) < len(expected)
    assert_agree(keyed(project, "features"), ended)
    assert_agree(keyed(project, "published_features"), since_2014(ended, data[0]))


def test_elo_matches_a_loop_over_competitions(project, data):
    ratings, scores = Reference(*data).elo(), keyed(project, "elo_scores")
    for row in data[1]:
        assert scores[row["CompetitionId"], row["UserId"]]["score"] == pytest.approx(ratings[row["UserId"]])


def test_every_test_row_is_scored_and_team_mates_alike(project, folder, data):
    scores = submitted(folder)
    assert scores.keys() == {f"{row['CompetitionId']}_{row['UserId']}" for row in data[1]}
    assert all(0 < score < 1 for score in scores.values())
    for team in grouped(data[1], team_of).values():  # one holds NEWCOMER, who is outside the filter
        assert len({scores[f"{row['CompetitionId']}_{row['UserId']}"] for row in team}) == 1


def test_the_order_of_input_rows_does_not_change_the_submission(project, folder, tmp_path, data):
    train, test = (random.Random(0).sample(rows, len(rows)) for rows in data)
    project_on(tmp_path, train, test, threads=2).build()
    assert submitted(tmp_path) == submitted(folder)


@pytest.mark.parametrize("count", [5, 10])
def test_validation_holds_out_the_latest_starts_with_history_frozen(tmp_path, data, count):
    train, _ = data
    cut = sorted({row["CompetitionId"]: row["EnabledDate"] for row in train}.values())[-count]
    past = [row for row in train if row["EnabledDate"] < cut]
    later = [row for row in train if row["EnabledDate"] >= cut]
    test = [{name: row[name] for name in KEY} | {"TeamId": row["PrivateLeaderboardRank"]} for row in later]
    reference = Reference(past, test)
    reference.test_start = cut
    features = reference.features()
    running = [row for row in past if row["DeadlineDate"] >= cut and reference.passes(row)]
    assert running
    for row in running:
        features[row["CompetitionId"], row["UserId"]]["label"] = None

    project = project_on(tmp_path, *data, parameters={"validation_competitions": count})
    assert_agree(keyed(project, "validation.features"), features)
    assert {row["Id"]: row["label"] for row in project.arrow("validation.truth").to_pylist()} == {
        f"{row['CompetitionId']}_{row['UserId']}": top3(row)
        for row in later
        if (row["CompetitionId"], row["UserId"]) in features
    }


def test_validation_team_ids_stay_the_same_when_the_standings_are_reversed(project, tmp_path, data):
    train, test = data
    upside_down = [
        row | {"PrivateLeaderboardRank": row["TotalTeams"] + 1 - row["PrivateLeaderboardRank"]} for row in train
    ]
    original = keyed(project, "validation.test")
    assert original
    assert keyed(project_on(tmp_path, upside_down, test), "validation.test") == original


def test_the_model_beats_the_past_top3_rate_on_unseen_competitions(tmp_path):
    history, test, answers = simulate(0.15, seed=2)
    write_data(tmp_path, "kaggleforces", train=history, test=test)

    def auc(variant):
        open_task(tmp_path, "kaggleforces", variant=variant).build()
        scores = submitted(tmp_path)
        return roc_auc_score(answers["label"], [scores[name] for name in answers["Id"].to_pylist()])

    assert auc(None) > auc("top3_rate") + 0.05 > 0.65


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"EnabledDate": datetime(1999, 1, 1)}, "same EnabledDate"),
        ({"DeadlineDate": datetime(1999, 1, 1)}, "DeadlineDate that is not before"),
        ({"PrivateLeaderboardRank": 0.0}, "PrivateLeaderboardRank"),
    ],
)
def test_an_impossible_result_is_refused(tmp_path, data, fault, message):
    train, test = data
    with pytest.raises(engine.EngineError, match=message):
        project_on(tmp_path, [*train[:-1], train[-1] | fault], test).build()


def test_a_test_competition_that_is_also_history_is_refused(tmp_path, data):
    train, test = data
    with pytest.raises(engine.EngineError, match="both train and test"):
        project_on(tmp_path, train, [*test, {name: train[-1][name] for name in KEY} | {"TeamId": 1}]).build()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda lines: lines[:-1], "needs a finite pred_score"),
        (lambda lines: [*lines, "0_0,0.5"], "must be a row of test"),
    ],
)
def test_a_submission_with_a_missing_or_extra_row_breaks_the_rules(project, folder, tmp_path, edit, message):
    lines = (folder / "build/kaggleforces/submission.csv").read_text().splitlines()
    (tmp_path / "edited.csv").write_text("\n".join(edit(lines)) + "\n")
    with pytest.raises(engine.EngineError, match=message):
        project.score(tmp_path / "edited.csv")


def test_the_generator_repeats_for_a_seed_and_differs_between_seeds():
    first, again, other = (simulate(0.01, seed)[0] for seed in (0, 0, 1))
    assert first.equals(again)
    assert not first.equals(other)


def test_a_normal_build_pays_for_no_variant(project, folder):
    variant_steps = {path.stem for path in (ROOT / "sql/kaggleforces/variants").glob("*.sql")}
    assert "elo_updates" in variant_steps
    plan = run_cli(folder, "plan", "--task", "kaggleforces", "--json").stdout
    assert "team_features" in plan
    assert not [name for name in variant_steps if name in plan]
