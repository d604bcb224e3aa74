from datetime import date, datetime, time, timedelta

import pyarrow.parquet as pq
import pytest

from tests.support import ROOT, load_script, open_task, rows, write_data

NEW_YEAR_2010 = datetime(2010, 1, 1)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("f1")


def demo(folder, **parameters):
    return open_task(folder, "f1", demo=True, parameters=parameters)


def test_the_demo_is_what_the_generator_makes():
    for name, table in load_script("data/f1/generate.py")["simulate"](0).items():
        assert pq.read_table(ROOT / f"data/f1/demo/{name}.parquet").to_pylist() == table.to_pylist()


def test_a_window_leaves_out_its_cutoff_and_takes_in_its_end(tmp_path):
    # One race for each driver: on the cutoff of 31 January 2005, at noon that day, and at noon the day after.
    ids = [1, 2, 3]
    cars = {"raceId": ids, "driverId": ids, "position": [3, 4, 1]}
    write_data(
        tmp_path,
        "f1",
        races={
            "raceId": ids,
            "date": [date(2005, 1, 31), date(2005, 1, 31), date(2005, 2, 1)],
            "time": [None, time(12), time(12)],
        },
        results=cars
        | dict.fromkeys(("resultId", "constructorId", "grid", "positionOrder"), ids)
        | {"statusId": [1, 11, 5]},
        qualifying=cars | {"qualifyId": ids},
    )
    first, second = datetime(2005, 1, 1), datetime(2005, 1, 31)
    expected = {
        "dnf": [(1, first, 0), (2, second, 1), (3, second, 1)],
        "top3": [(1, first, 1), (2, first, 0), (3, second, 1)],
    }
    for target, labels in expected.items():
        assert rows(open_task(tmp_path, "f1", parameters={"target": target}), "labels") == labels


@pytest.mark.parametrize("frozen", [False, True])
def test_form_is_a_decayed_mean_of_races_before_the_historys_end(folder, frozen):
    project, starts = demo(folder, frozen=frozen), {}
    times = {race: datetime.combine(day, clock or time()) for race, day, clock in rows(project, "races")}
    for result in project.arrow("results").to_pylist():
        starts.setdefault(result["driverId"], []).append((times[result["raceId"]], result["statusId"] != 1))
    for row in project.arrow("features").to_pylist():
        end = min(row["cutoff"], NEW_YEAR_2010) if frozen else row["cutoff"]
        past = [(0.5 ** ((end - at) / timedelta(60)), dnf) for at, dnf in starts[row["driverId"]] if at < end]
        mean = sum(weight * dnf for weight, dnf in past) / sum(weight for weight, _ in past) if past else None
        assert row["dnf_season"] == pytest.approx(mean, abs=1e-6)


@pytest.mark.parametrize(("period", "start"), [("validation", datetime(2005, 1, 1)), ("test", NEW_YEAR_2010)])
def test_no_label_of_the_judged_period_is_trained_on(folder, period, start):
    project = demo(folder, period=period)
    trained, judged = (project.arrow(f"validation.{name}")["cutoff"].to_pylist() for name in ("training_rows", "truth"))
    assert max(trained) + timedelta(30) <= start <= min(judged)
    assert max(judged) < start + timedelta(40 * 30)


def test_both_models_are_covered_by_a_clean_audit(folder):
    validation = demo(folder, target="dnf").validate()
    assert validation.score > 0.7
    assert validation.audit.ok
    assert {line.partition(":")[0] for line in validation.audit.covered} >= {"trees", "line"}
