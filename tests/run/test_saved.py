import json
import shutil

import pandas as pd
import pytest

from engine import DataError, TaskError, UsageError
from tests.support import SHOP_SQL, SHOP_TOML, open_task, write_data, write_shop, write_task

CENTRED = {
    "typical": "-- fitted\nselect avg(amount) as typical from orders",
    "spend": SHOP_SQL["spend"]
    .replace("sum(amount)", "sum(amount - typical)")
    .replace("from orders", "from orders, typical"),
    "scoring_rows": "-- key: customer_id\nfrom spend",
}


@pytest.fixture
def built(tmp_path):
    write_shop(tmp_path, **CENTRED)
    project = open_task(tmp_path, parameters={"floor": 3})
    project.build()
    shutil.rmtree(project.settings.out / "cache")
    return project


def test_new_files_are_scored_with_the_saved_model_fitted_steps_and_parameters(built):
    orders = pd.read_parquet(built.settings.data / "orders.parquet").query("customer_id % 2 == 0")
    orders.loc[orders.customer_id == 0, "amount"] = (
        10**6
    )  # it would shift everyone's features if `typical` were refitted
    write_data(built.root, "march", orders=orders.reset_index(drop=True))
    run = open_task(built.root, data=built.root / "data/march").predict(reasons=True)
    predictions, reasons = map(pd.read_csv, run.files)
    before = pd.read_csv(built.settings.out / "submission.csv").query("customer_id % 2 == 0")
    assert predictions.values.tolist()[1:] == before.values.tolist()[1:]
    assert not {"buyer", "typical", "labels"} & {step.name for step in run.steps}
    assert reasons.query("position == 1").feature.mode()[0] == "spent"


def test_a_saved_model_is_the_librarys_own_format_and_json(built):
    folder = built.settings.out / "model"
    assert json.loads((folder / "model.json").read_text())["format"] == 1
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".txt", ".parquet"}
    assert next(folder.rglob("*.txt")).read_text().startswith("tree\n")


def test_a_changed_feature_list_is_refused_by_name(built):
    write_task(built.root, spend=CENTRED["spend"].replace("as visits", "as orders_made"))
    with pytest.raises(TaskError, match="new: orders_made; gone: visits"):
        built.predict()


def test_reordered_columns_give_the_same_scores(built):
    write_task(built.root, scoring_rows="-- key: customer_id\nselect noise, visits, spent, customer_id from spend")
    assert built.predict().files[0].read_text() == (built.settings.out / "submission.csv").read_text()


def test_a_damaged_or_later_model_is_refused(built):
    folder = built.settings.out / "model"
    next(folder.rglob("*.txt")).write_text("tree\n")
    with pytest.raises(DataError, match="missing or damaged"):
        built.predict()
    (folder / "model.json").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="later engine"):
        built.predict()


def test_a_step_that_becomes_fitted_is_saved_by_the_next_build(tmp_path):
    write_shop(tmp_path, **CENTRED | {"typical": CENTRED["typical"].replace("-- fitted\n", "")})
    open_task(tmp_path).build()
    write_task(tmp_path, typical=CENTRED["typical"])
    open_task(tmp_path).build()
    assert "typical" not in {step.name for step in open_task(tmp_path).predict().steps}


def test_predict_repeats_every_setting_of_the_build(tmp_path):
    toml = SHOP_TOML.replace("floor = 0", "floor = 0\n    days = [2024-01-01]")
    write_shop(
        tmp_path, toml, dated="-- key: customer_id\nselect *, getvariable('days')[1] + 1 as day from buyer_scores"
    )
    expected = open_task(tmp_path, parameters={"tables.submission": "dated"}).build().files[0].read_text()
    assert "2024-01-02" in expected
    assert open_task(tmp_path).predict().files[0].read_text() == expected


def test_old_reasons_do_not_outlive_their_predictions(built):
    reasons = built.predict(reasons=True).files[1]
    built.predict()
    assert not reasons.exists()
