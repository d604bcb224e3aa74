import pytest

from engine import keys
from engine.database import Database
from engine.keys import Repeats, find_repeats

ROWS = 300_000


@pytest.mark.parametrize("key", ["range - 5", "range::integer * 3", "range * 1000003", "range::varchar"])
@pytest.mark.parametrize("extra", [None, 0, ROWS - 1])
def test_one_repeated_key_is_found_among_many(key, extra):
    again = "" if extra is None else f"union all select {extra}"
    relation = f"(select {key} as id from (from range({ROWS}) {again}))"
    with Database() as database:
        found = find_repeats(database, relation, ["id"], ROWS + (extra is not None))
        value = database.value(f"select ({key})::varchar from (select {extra or 0}::bigint as range)")
    assert found == (None if extra is None else Repeats((value,), 2, 1))


@pytest.mark.parametrize(("nulls", "expected"), [(1, None), (2, Repeats((None,), 2, 1))])
def test_null_keys_repeat_each_other(nulls, expected):
    relation = f"(select case when range >= {nulls} then range end as id from range({ROWS}))"
    with Database() as database:
        assert find_repeats(database, relation, ["id"], ROWS) == expected


def test_serial_numbers_need_no_sort(monkeypatch):
    monkeypatch.delattr(keys, "_hashes_differ")
    with Database() as database:
        assert find_repeats(database, f"range({ROWS})", ["range"], ROWS) is None
