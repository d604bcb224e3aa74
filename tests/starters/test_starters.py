"""From `init` in an empty folder, through validation and prediction, with no file edited."""

from collections import defaultdict
from datetime import datetime, timedelta

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import engine
from tests.starters import shop
from tests.starters.shop import read_csv, write_csv
from tests.support import open_task, rows

ODD = 'сумма "it\'s"; {{ 1 }} --'


def start(folder, *files, **options):
    engine.init_task("shop", files, folder=folder, threads=1, **options)
    return open_task(folder)


def assert_sound(validation):
    assert validation.rivals[0].difference.verdict == "better"
    assert validation.audit.ok
    assert validation.audit.covered


def predict(folder):
    open_task(folder).build()
    open_task(folder, data=folder / "next_month").predict()
    return read_csv(folder / "build/shop/predictions.csv")


def test_churn_is_validated_and_predicts_who_really_leaves(tmp_path):
    names = {"customer_id": "order", "ordered_at": "when it's", "amount": ODD, "channel": "cutoff"}
    file = write_csv(tmp_path / "my 'events'.csv", shop.orders(150), names)
    assert_sound(start(tmp_path, file, kind="time", entity="order", horizon=30).validate())

    later = [row | {"amount": row["amount"] + 0.5} for row in shop.orders(300)]
    write_csv(tmp_path / "next_month" / file.name, later, names)
    scores = {row["order"]: float(row["score"]) for row in predict(tmp_path)}
    end = max(row["ordered_at"] for row in later)
    assert set(scores) == {row["customer_id"] for row in later if row["ordered_at"] > end - timedelta(90)}
    stayed = {row["customer_id"] for row in shop.orders(330) if row["ordered_at"] > end}
    assert roc_auc_score([customer not in stayed for customer in scores], list(scores.values())) > 0.75


def test_a_summed_label_is_complete_and_features_wait_until_a_row_is_known(tmp_path):
    orders = [row | {"booked": row["ordered_at"] + timedelta(row["amount"] % 6)} for row in shop.orders(200, 60)]
    file = write_csv(tmp_path / "events.csv", orders)
    project = start(tmp_path, file, kind="time", label="amount", known_at="booked", horizon="2w")
    own, horizon, end = defaultdict(list), timedelta(14), max(row["booked"] for row in orders)
    for order in orders:
        own[order["customer_id"]].append(order)

    training = project.arrow("training_rows").to_pylist()
    assert max(row["cutoff"] for row in training) + horizon + timedelta(5) == end + timedelta(microseconds=1)
    for row in training:
        cutoff, past = row["cutoff"], own[row["customer_id"]]
        assert row["label"] == sum(o["amount"] for o in past if cutoff <= o["ordered_at"] < cutoff + horizon)
        assert row["events_ever"] == sum(order["booked"] < cutoff for order in past)
    judged = {fold: cutoff for cutoff, fold in rows(project, "validation.backtest")}
    assert len(set(judged.values())) == 3
    for row in project.arrow("validation.training_rows").to_pylist():
        assert row["cutoff"] + horizon + timedelta(5) <= judged[row["fold"]]


def test_other_logs_are_used_but_a_customer_table_only_on_request(tmp_path):
    orders = shop.orders(200, 40)
    customers = [{"customer_id": f"c{n}", "plan": "ab"[n % 2]} for n in range(40)]
    tickets = [{"customer_id": "c1", "opened": datetime(2024, month, 1)} for month in (2, 3)]
    for name, table in {"orders": orders, "customers": customers, "tickets": tickets}.items():
        write_csv(tmp_path / "files" / f"{name}.csv", table)
    for name, static in (("without", None), ("with", "customers")):
        engine.init_task(name, kind="time", folder=tmp_path, data=tmp_path / "files", time="ordered_at", static=static)
        columns = open_task(tmp_path, name).arrow("features").column_names
        assert "tickets_ever" in columns
        assert ("customers_plan" in columns) == bool(static)


@pytest.mark.parametrize("time", ["timestamp", None])
def test_recommendations_are_new_and_from_a_users_own_shelf(tmp_path, time):
    def write(path, views):
        in_seconds = [row | {"seen_at": int(row["seen_at"].timestamp())} for row in views]
        return write_csv(path, in_seconds, {"user_id": "user", "item_id": ODD, "seen_at": time})

    project = start(tmp_path, write(tmp_path / "pairs.csv", shop.views()), kind="recommend", item=ODD)
    assert_sound(project.validate())

    later = shop.views(120, 270)
    write(tmp_path / "next_month/pairs.csv", later)
    lists = [(int(row["user"]), int(row[ODD]), int(row["rank"])) for row in predict(tmp_path)]
    assert sorted((user, rank) for user, _, rank in lists) == [(u, r) for u in range(270) for r in range(1, 11)]
    assert not {(user, item) for user, item, _ in lists} & {(row["user_id"], row["item_id"]) for row in later}
    assert np.mean([item // 12 == user % 8 for user, item, rank in lists if rank == 1]) > 0.8


@pytest.mark.parametrize(
    ("label", "has_key", "has_test"), [("sold", True, False), ("band", False, True), ("price", False, False)]
)
def test_a_flat_table_predicts_a_file_that_has_no_label(tmp_path, label, has_key, has_test):
    unlabelled = {"price": None, "sold": None, "band": None, "area": ODD, "town": "select"}
    unlabelled |= {} if has_key else {"house_id": None}
    files = [write_csv(tmp_path / "features.csv", shop.houses(), unlabelled | {label: "the label"})]
    files += [write_csv(tmp_path / "test.csv", shop.houses(20, 500), unlabelled)] if has_test else []
    engine.init_task("shop", files, kind="flat", folder=tmp_path, label=None if has_test else "the label")
    assert_sound(open_task(tmp_path, parameters={"replays.validation.folds": 2}).validate())

    later = [row | {"area": row["area"] + 0.5} for row in shop.houses(100, 1000)]
    write_csv(tmp_path / "next_month" / files[-1].name, later, unlabelled)
    pairs = list(zip(predict(tmp_path), later, strict=True))
    if label == "sold":
        assert all(int(found["house_id"]) == house["house_id"] for found, house in pairs)
        assert np.mean([(float(found["score"]) > 0.5) == (house["sold"] == "yes") for found, house in pairs]) > 0.85
    elif label == "band":
        assert np.mean([found["prediction"] == house["band"] for found, house in pairs]) > 0.8
    else:
        assert np.mean([abs(float(found["score"]) - house["price"]) for found, house in pairs]) < 15


def test_the_rows_of_an_entity_share_a_fold_and_each_row_is_judged_once(tmp_path):
    houses = [row | {"street": f"s{row['house_id'] % 30}"} for row in shop.houses(120)]
    project = start(tmp_path, write_csv(tmp_path / "houses.csv", houses), kind="flat", label="price", entity="street")
    folds = {house: fold for house, _, fold in rows(project, "validation.truth")}
    assert sorted(folds) == list(range(120))
    assert all(fold == folds[house % 30] for house, fold in folds.items())
    for row in project.arrow("validation.features").to_pylist():
        assert (row["price"] is None) == (folds[row["house_id"]] == row["fold"])
