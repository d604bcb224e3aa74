import pytest

from engine import TaskError
from tests.support import open_task, rows, write_data, write_task

TOML = """
    [parameters]
    scale = 1
    [replays.past]
    folds = 2
"""
SQL = {
    "sources": "create table numbers (n bigint primary key); create table units (unit varchar);",
    "total": "select sum(n) * getvariable('scale') as total from numbers",
    "named": "select total, unit from total, units",
    "submission": "-- key: fold\nfrom past.named",
    "replays__past__truth": "from numbers where n % 2 = getvariable('fold')",
    "replays__past__numbers": "from numbers anti join truth using (n)",
}


def project(folder, toml=TOML, **queries):
    write_task(folder, toml, **SQL | queries)
    write_data(folder, numbers={"n": [1, 2, 3, 4]}, units={"unit": ["kg"]})
    return open_task(folder)


def test_what_is_downstream_of_a_stand_in_is_built_for_each_fold(tmp_path):
    task = project(tmp_path)
    assert rows(task, "submission") == [(4, "kg", 0), (6, "kg", 1)]
    assert rows(task, "named") == [(10, "kg")]
    assert rows(task, "past.truth") == [(1, 1), (2, 0), (3, 1), (4, 0)]


def test_what_a_replay_leaves_untouched_is_built_once(tmp_path):
    built = project(tmp_path, units_twice="from units", named="from total, units_twice").build().built
    assert [name for name in built if "units_twice" in name] == ["units_twice"]


def test_a_replay_overrides_parameters_only_inside(tmp_path):
    task = project(tmp_path, TOML + "parameters = { scale = 10 }")
    assert rows(task, "past.total") == [(40, 0), (60, 1)]
    assert rows(task, "total") == [(10,)]


def test_a_frozen_step_is_taken_from_outside(tmp_path):
    assert rows(project(tmp_path, TOML + 'freeze = ["total"]'), "submission") == [(10, "kg", 0), (10, "kg", 1)]


def test_an_inner_replay_sees_only_what_the_outer_one_left(tmp_path):
    task = project(tmp_path, replays__outer__numbers="from numbers where n < 4")
    assert rows(task, "outer.submission") == [(2, "kg", 1, 0), (4, "kg", 0, 0)]


def test_reading_a_replay_on_the_way_to_its_own_table_is_a_cycle(tmp_path):
    with pytest.raises(TaskError, match=r"named.sql, line 1: past.total .* cycle"):
        project(tmp_path, named="select total from past.total").build()


def test_a_variant_swaps_a_table_for_everyone_but_its_substitute(tmp_path):
    project(
        tmp_path,
        TOML + '[variants.twice]\ntables = { total = "doubled" }',
        doubled="select 2 * total as total from total",
    )
    assert rows(open_task(tmp_path, variant="twice"), "named") == [(20, "kg")]
