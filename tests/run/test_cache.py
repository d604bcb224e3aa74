import os
import shutil

import pytest

from engine import DataError, TaskError, UsageError
from tests.support import SHOP_SQL, open_task, rows, write_data, write_shop, write_task

AFTER_SCORING_ROWS = {"scoring_rows", "buyer_scores", "submission", "checks/probabilities"}


def submission(project):
    return (project.settings.out / "submission.csv").read_bytes()


def test_editing_a_query_rebuilds_it_and_what_depends_on_it(shop):
    shop.build()
    write_task(shop.root, scoring_rows=SHOP_SQL["scoring_rows"] + " where customer_id > 350")
    assert shop.plan().stale["scoring_rows"] == "query changed"
    assert shop.plan().stale["submission"] == "buyer_scores changed"
    assert set(shop.build().built) == AFTER_SCORING_ROWS


def test_editing_comments_and_layout_rebuilds_nothing(shop):
    shop.build()
    write_task(
        shop.root,
        spend=SHOP_SQL["spend"].replace("What each", "All that each").replace(" from", "\n/* x */ FROM") + ";",
    )
    assert shop.plan().stale == {}
    assert shop.build().built == []


def test_a_parameter_rebuilds_only_what_reads_it(shop):
    shop.build()
    picky = open_task(shop.root, parameters={"floor": "50"})
    assert picky.plan().stale["spend"] == "parameter floor changed"
    assert set(picky.build().built) == {"spend", "training_rows", "buyer", *AFTER_SCORING_ROWS}


def test_editing_a_macro_rebuilds_only_its_users(tmp_path):
    write_shop(
        tmp_path,
        macros="create macro top() as 400; create macro other() as 1;",
        scoring_rows=SHOP_SQL["scoring_rows"] + " where customer_id < top()",
    )
    open_task(tmp_path).build()
    write_task(tmp_path, macros="create macro top() as 400; create macro other() as 2;")
    assert open_task(tmp_path).build().built == []
    write_task(tmp_path, macros="create macro top() as 390;")
    assert set(open_task(tmp_path).build().built) == AFTER_SCORING_ROWS


@pytest.fixture
def numbers(tmp_path):
    write_task(tmp_path, sources="create table numbers (n bigint primary key)", submission="-- key: n\nfrom numbers")
    (tmp_path / "data/shop").mkdir(parents=True)
    (tmp_path / "data/shop/numbers.csv").write_text("n\n1\n2\n")
    return open_task(tmp_path)


def test_an_input_of_the_same_size_and_modification_time_is_noticed(numbers, monkeypatch):
    monkeypatch.setattr("engine.run.inputs._COARSEST_CLOCK_NS", 0)  # so that the first hash is remembered
    numbers.build()
    path = numbers.settings.data / "numbers.csv"
    before = path.stat()
    path.write_text("n\n1\n3\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    numbers.build()
    assert submission(numbers) == b"n\n1\n3\n"


def test_touching_an_input_rebuilds_nothing(numbers):
    numbers.build()
    (numbers.settings.data / "numbers.csv").touch()
    assert numbers.build().built == []


def test_an_input_that_changes_during_a_build_fails_it_and_poisons_nothing(shop):
    original = (shop.settings.data / "orders.parquet").read_bytes()

    def change_once_read(event):
        if (event.kind, event.label) == ("built", "orders"):
            write_data(shop.root, orders={"order_id": [1], "customer_id": [1], "amount": [1]})

    with pytest.raises(DataError, match=r"orders.parquet changed during the run"):
        open_task(shop.root, progress=change_once_read).build()
    (shop.settings.data / "orders.parquet").write_bytes(original)
    assert len(rows(shop, "spend")) == 400


@pytest.mark.parametrize("damage", ["flip", "cut", "delete"])
def test_any_damaged_cache_file_is_rebuilt(shop, damage):
    shop.build()
    expected, spend = submission(shop), rows(shop, "spend")
    for path in [
        path for folder in ("cache", "model") for path in (shop.settings.out / folder).rglob("*") if path.is_file()
    ]:
        content = bytearray(path.read_bytes() or b"x")
        content[len(content) // 2] ^= 1
        path.write_bytes(content if damage == "flip" else content[:10])
        if damage == "delete":
            path.unlink()
    (shop.settings.out / "submission.csv").write_text("edited")
    shop.build()
    assert (submission(shop), rows(shop, "spend")) == (expected, spend)
    assert shop.predict().files[0].read_bytes() == expected


def test_superseded_tables_and_scratch_files_are_removed(shop):
    def entries():
        return [
            len(list((shop.settings.out / folder).glob("*"))) for folder in ("cache/tables", "cache/scratch", "model")
        ]

    shop.build()
    before = entries()
    open_task(shop.root, parameters={"floor": 5}).build()
    assert entries() == before
    assert before[1] == 0


def test_validating_and_building_do_not_evict_each_other(shop):
    shop.build()
    shop.validate(audit=False, compare=["picky"])
    assert shop.build().built == []
    assert shop.validate(audit=False, compare=["picky"]).run.built == []


def test_a_project_can_move(shop, tmp_path_factory):
    shop.build()
    moved = shutil.move(shop.root, tmp_path_factory.mktemp("moved") / "there")
    assert set(open_task(moved).build().built) <= {"orders", "labels"}
    assert len(rows(open_task(moved), "orders")) == 4000


def test_a_failed_build_leaves_the_submission_whole_and_marked_out_of_date(shop):
    shop.build()
    path = shop.settings.out / "submission.csv"
    before = path.read_bytes(), path.stat().st_mtime_ns
    write_task(shop.root, submission="-- key: customer_id\nselect customer_id, score + 1 as score from buyer_scores")
    with pytest.raises(DataError, match=r"Scores must be probabilities.\n100 rows") as failure:
        shop.build()
    assert "earlier build" in failure.value.__notes__[0]
    assert (path.read_bytes(), path.stat().st_mtime_ns) == before
    assert "out of date" in (shop.settings.out / "engine-status.json").read_text()


@pytest.mark.parametrize("theirs", ["cache/tables/a", "model/weights", "submission.csv", "init.sql"])
def test_a_folder_with_someone_elses_file_under_one_of_our_names_is_refused(shop, theirs):
    path = shop.root / "out" / theirs
    path.parent.mkdir(parents=True)
    path.write_text("precious")
    with pytest.raises(UsageError, match="which the engine did not make"):
        open_task(shop.root, out=shop.root / "out").build()
    assert path.read_text() == "precious"


def test_building_into_the_project_itself_touches_nothing_else(shop):
    before = {path: path.read_bytes() for path in shop.root.rglob("*") if path.is_file()}
    for floor in (0, 1):
        open_task(shop.root, out=shop.root, parameters={"floor": floor}).build()
    assert {path: path.read_bytes() for path in before} == before


def test_the_data_folder_is_never_written_to(shop):
    for out in (shop.settings.data, shop.settings.data / "orders" / "inside"):
        with pytest.raises(UsageError, match="data folder"):
            open_task(shop.root, out=out).build()
    assert len(list(shop.settings.data.iterdir())) == 2


def test_the_demo_never_replaces_a_real_build(shop):
    shop.build()
    shutil.copytree(shop.settings.data, shop.root / "copy")
    (shop.root / "copy").rename(shop.settings.data / "demo")
    assert open_task(shop.root, demo=True).build().files[0].parent.name == "shop-demo"
    with pytest.raises(UsageError, match="real data"):
        open_task(shop.root, demo=True, out=shop.settings.out).build()


def test_a_file_that_someone_adds_under_a_name_we_have_not_used_is_safe(shop):
    shop.build()
    (shop.settings.out / "predictions.csv").write_text("precious")
    with pytest.raises(UsageError, match="which the engine did not make"):
        shop.predict()
    assert (shop.settings.out / "predictions.csv").read_text() == "precious"


def test_a_task_that_no_longer_loads_marks_the_submission_out_of_date_and_keeps_its_shell(shop):
    shop.build()
    write_task(shop.root, spend="from ordrs")
    with pytest.raises(TaskError):
        shop.build()
    assert "out of date" in (shop.settings.out / "engine-status.json").read_text()
    assert shop.shell("select if(count(*) = 400, 1, error('wrong')) from spend") == 0


def test_a_change_inside_a_macros_default_text_is_noticed(shop):
    for default in ("a b", "ab"):
        write_task(shop.root, macros=f"create macro word(text := '{default}') as text", said="select word()")
        assert rows(shop, "said") == [(default,)]


@pytest.mark.parametrize("check", ["from submission anti join allowed using (customer_id)", "from extra"])
def test_a_check_runs_though_the_output_does_not_need_all_its_tables(shop, check):
    sources = SHOP_SQL["sources"] + "create table extra (n bigint)"
    write_task(shop.root, sources=sources, allowed="select 1 as customer_id", checks__more=f"-- No.\n{check}")
    write_data(shop.root, extra={"n": [1]})
    with pytest.raises(DataError, match=r"more.sql: No."):
        shop.build()
