"""What `init` refuses, and that it harms no file."""

import pytest

import engine
from engine import starters
from tests.starters import shop
from tests.starters.shop import write_csv
from tests.support import ROOT, open_task


def contents(folder):
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}


@pytest.fixture
def houses(tmp_path):
    return write_csv(tmp_path / "houses.csv", shop.houses(40))


@pytest.mark.parametrize("taken", ["models/shop.toml", "sql/shop/mine.sql", "data/shop/houses.csv"])
def test_nothing_is_overwritten(tmp_path, houses, taken):
    write_csv(tmp_path / taken, [{"mine": 1}])
    before = contents(tmp_path)
    with pytest.raises(engine.UsageError, match="never overwrites"):
        engine.init_task("shop", houses, kind="flat", label="price", folder=tmp_path)
    assert contents(tmp_path) == before


def test_an_interruption_after_writing_leaves_nothing(tmp_path, houses, monkeypatch):
    def interrupt(*arguments, **options):
        assert (tmp_path / "data/shop/houses.csv").exists()
        raise KeyboardInterrupt

    monkeypatch.setattr(starters, "open_task", interrupt)
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        engine.init_task("shop", houses, kind="flat", label="price", folder=tmp_path)
    assert contents(tmp_path) == before


def test_saving_over_the_tasks_data_leaves_the_original(tmp_path, houses):
    original = houses.read_bytes()
    engine.init_task("shop", houses, kind="flat", label="price", folder=tmp_path)
    (tmp_path / "data/shop/houses.csv").write_text("next month")
    assert houses.read_bytes() == original


def test_files_that_are_in_place_need_not_be_named(tmp_path):
    write_csv(tmp_path / "data/shop/houses/part1.csv", shop.houses(40))
    started = engine.init_task("shop", kind="flat", label="price", folder=tmp_path)
    assert started.choices["key"] == "houses.house_id (inferred)"
    assert open_task(tmp_path).arrow("features").num_rows == 40


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "flat"}, "Give --label with one of: house_id, area, town"),
        ({"kind": "flat", "label": "prise"}, 'Did you mean "price"'),
        ({"kind": "flat", "label": "price", "key": "town"}, "missing or repeated"),
        ({"kind": "flat", "label": "town", "objective": "regression"}, "Give --objective multiclass"),
        ({"kind": "flat", "label": "price", "horizon": 3}, "does not apply"),
        ({"kind": "time"}, "Give --entity with one of: area, town"),
        ({"kind": "time", "entity": "house_id"}, "use --kind flat"),
        ({"kind": "time", "entity": "town", "time": "band"}, 'line 2: band is "'),
        ({"kind": "time", "entity": "town", "horizon": 100}, "Give --horizon 6"),
        ({"kind": "time", "entity": "town", "horizon": "1y"}, "whole days or weeks"),
        ({"kind": "recommend", "entity": "town"}, "Give --item"),
        ({"copy": "f2"}, "no built-in task"),
        ({}, "either --kind"),
    ],
)
def test_a_doubt_or_mistake_is_a_short_error_that_leaves_nothing(tmp_path, houses, options, message):
    with pytest.raises(engine.EngineError, match=message):
        engine.init_task("shop", houses, folder=tmp_path, **options)
    assert list(tmp_path.iterdir()) == [houses]


def test_a_task_name_cannot_leave_the_folder(tmp_path):
    with pytest.raises(engine.UsageError, match="cannot name a folder"):
        engine.init_task("../shop", copy="f1", folder=tmp_path)


def test_a_built_in_task_is_copied_with_its_demo_data(tmp_path):
    engine.init_task("mine", copy="f1", folder=tmp_path)
    for copy, original in (("sql/mine", "sql/f1"), ("data/mine/demo", "data/f1/demo")):
        assert sorted(filter(None, contents(tmp_path / copy).values())) == sorted(
            filter(None, contents(ROOT / original).values())
        )
