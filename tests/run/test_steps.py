import duckdb
import numpy as np
import pyarrow as pa
import pytest

from engine import DataError
from engine.run import steps
from engine.run.memory import OutOfRoom
from tests.support import open_task, rows, write_data, write_task

SOURCES = "create table events (id bigint primary key, who {kind}, amount bigint)"
QUERIES = {
    "grouped": "select who, sum(amount)::bigint as total, count(*) as n from events group by who",
    "windowed": "select id, who, (sum(amount) over (partition by who order by id))::bigint as so_far from events",
    "joined": "from events left join (select who, max(amount) as top from events group by 1) using (who)",
    "across": "select id, who, amount - (select min(amount) from events) as above, count(*) over () as n from events",
    "ranked": "select who, rank() over (order by sum(amount)) as place from events group by who",
    "limited": "select id, who from events order by amount, id limit 50",
    "shifted": "select lag(who) over (order by id) as who, id from events",
}
KEYS = {
    "bigint": [None, -(2**63), 2**63 - 1, 2**53 + 1, *range(20)],
    "varchar": [None, "", "o'clock", "Ж", "007", "7", "a\\b", *"abcdefgh"],
    "double": [None, 1e308, -0.0, 0.1, 0.1 + 2**-55, 1e-300, *range(1, 9)],
}


def events(kind, seed):
    """Keys with nulls and awkward values, one of which holds half the rows."""
    random, keys = np.random.default_rng(seed), KEYS[kind]
    picks = np.where(random.random(600) < 0.5, random.integers(len(keys)), random.integers(len(keys), size=600))
    return {"id": range(600), "who": [keys[pick] for pick in picks], "amount": random.integers(-50, 50, 600)}


def sliced_task(folder, kind="bigint", seed=0):
    queries = {name: f"-- partition by: who\n{text}" for name, text in QUERIES.items()}
    write_task(folder, sources=SOURCES.format(kind=kind), submission="-- key: id\nfrom events", **queries)
    write_data(folder, events=events(kind, seed))
    return open_task(folder, threads=2)


def in_one_piece(name, kind="bigint", seed=0):
    found = duckdb.connect().register("events", pa.table(events(kind, seed))).sql(QUERIES[name]).fetchall()
    return sorted(found, key=repr)


def parts(project, name):
    return len(list(project.settings.out.glob(f"cache/tables/{name}-*/*/*/*.parquet")))


@pytest.mark.parametrize(
    ("kind", "seed"), [(kind, seed) for kind in ("bigint", "varchar") for seed in (1, 2)] + [("double", 3)]
)
def test_slicing_never_changes_a_result(tmp_path, monkeypatch, kind, seed):
    monkeypatch.setattr(steps, "_WORTH_SHARING", 0)
    monkeypatch.setattr(steps, "_LARGEST_SLICE", 1000)
    monkeypatch.setattr(steps, "_WORTH_CLUSTERING", 2 if seed % 2 else 100)
    project = sliced_task(tmp_path, kind, seed)
    for name in QUERIES:
        assert rows(project, name) == in_one_piece(name, kind, seed), name
    assert parts(project, "windowed") > 4


def test_steps_share_one_sorted_copy_which_does_not_outlive_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "_WORTH_SHARING", 0)
    monkeypatch.setattr(steps, "_LARGEST_SLICE", 1000)
    monkeypatch.setattr(steps, "_WORTH_CLUSTERING", 2)
    sort, sorted_rows = steps.SortedRun.__call__, []
    monkeypatch.setattr(
        steps.SortedRun, "__call__", lambda run, *to: sorted_rows.append(run.chunk.rows) or sort(run, *to)
    )
    project = sliced_task(tmp_path)
    write_task(tmp_path, both="select count(*) as n from grouped join windowed using (who)")
    project.build("both")
    assert sum(sorted_rows) == 600
    assert not list(project.settings.out.glob("cache/**/run.parquet"))
    assert rows(project, "windowed") == in_one_piece("windowed")


def test_a_unit_that_runs_out_of_memory_is_retried_in_finer_slices(tmp_path, monkeypatch):
    write = steps.Select.__call__

    def write_at_most_100_rows(select, workspace, folder):
        written = write(select, workspace, folder)
        if sum(written.values()) > 100 and select.split(workspace.database):
            raise OutOfRoom
        return written

    monkeypatch.setattr(steps.Select, "__call__", write_at_most_100_rows)
    project = sliced_task(tmp_path)
    assert rows(project, "windowed") == in_one_piece("windowed")
    assert parts(project, "windowed") > 4


@pytest.mark.parametrize("header", ["", "-- partition by: who\n", "-- partition by: id\n"])
def test_a_join_that_multiplies_rows_fails_the_build(tmp_path, monkeypatch, header):
    monkeypatch.setattr(steps, "_WORTH_SHARING", 0)
    project = sliced_task(tmp_path)
    write_task(
        tmp_path,
        twice=f"-- key: id\n{header}select id, who + range * 9 as who from events, range(2) where id = 7 or range = 0",
    )
    write_data(tmp_path, events={"id": range(100), "who": np.arange(100) % 20, "amount": range(100)})
    with pytest.raises(DataError, match=r"twice.sql, line 1: the key \(id\) is not unique: 2 rows have id = 7"):
        project.build("twice")


def test_a_large_join_without_an_equality_is_warned_of_before_it_runs(tmp_path):
    class Warned(Exception):
        pass

    def stop_at_a_note(event):
        if event.kind == "note":
            raise Warned(event.text)

    sliced_task(tmp_path)
    write_task(
        tmp_path, slow="select count(*) as n from events as a join events as b on a.id + b.id = 5 or a.who = b.id"
    )
    write_data(tmp_path, events={name: np.arange(200_000) for name in ("id", "who", "amount")})
    with pytest.raises(Warned, match=r"slow.sql: a nested-loop join of about 200,000 by 200,000 rows.*equality"):
        open_task(tmp_path, progress=stop_at_a_note).build("slow")


def test_a_sum_of_integers_keeps_every_digit(tmp_path):
    project = sliced_task(tmp_path)
    write_task(tmp_path, total="select sum(amount) as total from events")
    write_data(tmp_path, events={"id": [1, 2], "who": [1, 1], "amount": [2**53, 1]})
    assert rows(project, "total") == [(2**53 + 1,)]


def test_exact_sums_do_not_depend_on_order(tmp_path):
    project = sliced_task(tmp_path)
    orders = {"up": "0.1, 0.2, 0.3", "down": "0.3, 0.2, 0.1"}
    write_task(
        tmp_path,
        **{name: f"select sum(x), exact_sum(x) from unnest([{xs}]::double[]) as t (x)" for name, xs in orders.items()},
    )
    (up,), (down,) = (rows(project, name) for name in orders)
    assert up[0] != down[0]
    assert up[1] == down[1] == 0.6


@pytest.fixture
def wide(tmp_path):
    joined = "-- for each column: wide.x_*\n-- combine: join\n-- key: id\n"
    value = "columns(lambda c: c = getvariable('column'))"
    write_task(
        tmp_path,
        sources='create table wide (id bigint primary key, "x_*" bigint)',
        submission="-- key: id\nfrom wide",
        tops=f"-- for each column: wide.x_*\nselect getvariable('column') as name, max({value}) as top from wide",
        doubled=f"{joined}select id, 2 * {value} as twice from wide",
        lossy=f"{joined}select id, 1 as one from wide where {value} > 1",
    )
    write_data(tmp_path, wide={"id": [2, 1]} | {f"x_{n}": [n, n + 1] for n in range(12)})
    return open_task(tmp_path)


def test_a_step_runs_once_for_each_column_and_stacks(wide):
    assert dict(rows(wide, "tops")) == {f"x_{n}": n + 1 for n in range(12)}


def test_runs_for_each_column_can_join_on_the_key(wide):
    expected = {"id": [1, 2]} | {f"x_{n}_twice": [2 * n + 2, 2 * n] for n in range(12)}
    assert wide.arrow("doubled").to_pydict() == expected


def test_runs_that_yield_different_keys_are_not_joined(wide):
    with pytest.raises(DataError, match="yield different keys"):
        wide.build("lossy")


def test_awkward_paths_names_and_values_stay_text(tmp_path):
    folder, value = tmp_path / "o'Ж [1] *? a=b", "x'); drop table t; --\"\\"
    write_task(
        folder,
        "[parameters]\nword = 'a'",
        sources="""create table t ("it's ""id"", Ж" bigint primary key)""",
        submission="""-- key: "it's ""id"", Ж"\nselect *, getvariable('word') as word from t""",
    )
    write_data(folder, t={'it\'s "id", Ж': [2, 1]})
    project = open_task(folder, parameters={"word": value})
    written = duckdb.sql(
        "from read_csv(?, all_varchar = true)", params=[str(project.build().files[0].rename(tmp_path / "s.csv"))]
    )
    assert written.columns == ['it\'s "id", Ж', "word"]
    assert written.fetchall() == [("1", value), ("2", value)]


def test_an_interval_survives_the_cache(tmp_path):
    project = sliced_task(tmp_path)
    write_task(tmp_path, gap="select to_microseconds(-1999) as gap", read="select epoch_us(gap) as us from gap")
    assert rows(project, "read") == [(-1999,)]
    assert len(project.arrow("gap")) == 1


def test_a_sorted_run_that_runs_out_of_memory_is_retried_in_smaller_chunks(tmp_path, monkeypatch):
    write, sizes = steps.SortedRun.__call__, []

    def write_at_most_3000_rows(run, workspace, folder):
        sizes.append(run.chunk.rows)
        if run.chunk.rows > 3000:
            raise OutOfRoom
        return write(run, workspace, folder)

    monkeypatch.setattr(steps.SortedRun, "__call__", write_at_most_3000_rows)
    monkeypatch.setattr(steps, "_LARGEST_SLICE", 70_000)
    project = sliced_task(tmp_path)
    write_data(tmp_path, events={"id": range(40_000), "who": np.arange(40_000) % 100, "amount": range(40_000)})
    assert sorted(rows(project, "grouped")) == [(who, sum(range(who, 40_000, 100)), 400) for who in range(100)]
    assert min(sizes) <= 3000 < max(sizes)
