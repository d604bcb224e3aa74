"""Files that would make a starter wrong in silence."""

import pytest

import engine
from tests.support import open_task

DAYS = [f"2024-{month:02}-{day:02}" for month in range(1, 9) for day in range(1, 29)]


def start(folder, header, lines, saved_as="utf-8", **options):
    (folder / "log.csv").write_text("\n".join([header, *lines]) + "\n", encoding=saved_as)
    return engine.init_task("shop", folder / "log.csv", folder=folder, **options)


def events(days=DAYS):
    return [f"{(number * 7 + turn) % 90},{day}" for number, day in enumerate(days) for turn in range(3)]


def test_ids_that_a_spreadsheet_shortened_are_refused(tmp_path):
    with pytest.raises(engine.DataError, match=r"1.23456E\+15"):
        start(tmp_path, "customer_id,date", [f"1.23456E+15,{day}" for day in DAYS], kind="time")


def test_a_log_of_the_latest_month_alone_is_refused(tmp_path):
    start(tmp_path, "customer_id,date", events(), kind="time")
    (tmp_path / "data/shop/log.csv").write_text("\n".join(["customer_id,date", *events(DAYS[-28:])]))
    with pytest.raises(engine.DataError, match="Give the whole log"):
        open_task(tmp_path).build("events")


def test_a_mistyped_year_is_named(tmp_path):
    start(tmp_path, "customer_id,date", [*events(), "1,2032-01-05"], kind="time")
    with pytest.raises(engine.DataError, match="known_at = 2032-01-05"):
        open_task(tmp_path).build("events")


def test_dates_that_cannot_be_read_do_not_pass_for_no_time(tmp_path):
    lines = [f"{n % 30},{n % 17},2/{n % 28 + 1}/23" for n in range(300)]
    with pytest.raises(engine.DataError, match="four-digit year"):
        start(tmp_path, "user_id,item_id,date", lines, kind="recommend")


@pytest.mark.parametrize(("days", "options"), [(28, {}), (12, {"date_order": "day first"})])
def test_conventions_are_kept_for_later_files(tmp_path, days, options):
    lines = [f"{n % days + 1}.03.2024;{n},5;{n % 2}" for n in range(60)]
    start(tmp_path, "since;size;label", lines, kind="flat", **options)
    declared = (tmp_path / "sql/shop/sources.sql").read_text()
    assert all(part in declared for part in ("-- date order: day first", "-- decimal mark: comma", "since timestamp"))


def test_a_named_encoding_is_used_and_kept(tmp_path):
    lines = [f"Łódź,{n},{n % 2}" for n in range(60)]
    start(tmp_path, "city,size,label", lines, "cp1250", kind="flat", encoding="windows-1250")
    assert set(open_task(tmp_path).arrow("log")["city"].to_pylist()) == {"Łódź"}


def test_a_null_mark_does_not_become_a_class_unasked(tmp_path):
    with pytest.raises(engine.DataError, match='"NA" in some rows'):
        start(tmp_path, "size,label", [f"{n},{['yes', 'no', 'NA'][n % 3]}" for n in range(60)], kind="flat")


def test_a_repeating_patient_is_the_entity_and_a_stray_value_is_named(tmp_path):
    lines = [f"{n // 3},{n or '?'},{n % 7},{n // 3 % 2}" for n in range(90)]
    started = start(tmp_path, "patient_id,age,dose,label", lines, kind="flat")
    assert started.choices["entity"] == "log.patient_id (inferred)"
    assert any('log.age is text because of values like "?"' in note for note in started.notes)
