"""Sliding windows must give what DuckDB gives for the same text."""

import random
import tracemalloc

import duckdb
import numpy as np
import pyarrow as pa
import pytest

from engine.run import steps
from engine.run.sliding import frames, running
from engine.run.sliding.windows import Edge, Frame, Timeline, Window
from tests.support import open_task, write_task

# One key has half of the rows, a third of the instants are tied, and prices add up exactly in any order.
EVENTS = """
    select
        range as id,
        case when range % 2 = 0 then 7 else nullif(hash(range, 1) % 40, 0)::bigint end as who,
        [null, '', 'a', 'A', 'o''clock'][1 + (hash(hash(range, 2)) % 5)::bigint] as shop,
        timestamp '1969-12-01' + to_hours(12 * (hash(hash(range, 3)) % 300)::bigint) as at_time,
        at_time::date as on_day,
        (hash(hash(range, 4)) % 90)::integer - 45 as tick,
        nullif(hash(hash(range, 5)) % 9, 0)::bigint * 1000003 - 4000000 as cents,
        nullif(range % 11, 3)::smallint as small,
        cents / 8 as price,
        [null, 'nan', 'inf', '-inf', '1', '2', '3', '4'][1 + (hash(hash(range, 6)) % 30)::bigint]::double as odd,
        case when range % 7 > 0 then range % 3 = 0 end as paid,
        4611686018427387904 + range as huge,
        case when range % 50 = 0 then 'infinity'::timestamp when range % 9 > 0 then at_time end as until
    from range(900)
"""
CALLS = [
    *(f"{name}({value})" for name in ("count", "sum", "avg", "min", "max") for value in ("cents", "price", "odd")),
    *("count(*)", "count(shop)", "count(paid)", "avg(small::usmallint)"),
    *("sum(paid)", "sum(small)", "avg(tick)", "max(tick * 2)", "min(price::float)"),
    *(f"{name}((price / 7)::decimal(12, 2))" for name in ("count", "sum", "avg", "min", "max")),
    *("sum(cents::hugeint * huge)", "sum(cents::decimal(30, 12))"),
    *("max(on_day)", "min(until)", "max(until)", "max(at_time::timestamptz)"),
    *("count(*) filter (where paid)", "sum(cents) filter (where shop = 'a')", "max(until) filter (where paid)"),
]
SPANS = {"at_time": "interval {} days", "on_day": "interval {} days", "tick": "{}"}
THREE = "count(*) over w as n, sum(cents) over w as total, max(cents) over w as top"
PAST = "window w as (partition by who order by at_time groups between unbounded preceding and 1 preceding)"


def random_window(draw, order):
    """A rows frame is ordered by the id too, since its result would otherwise depend on how ties fall."""
    unit = draw.choice(["rows", "groups", "range"])
    form = SPANS[order] if unit == "range" else "{}"
    start, end = (f"{form.format(draw.choice([0, 1, 2, 5, 30]))} preceding" for _ in range(2))
    start, end = draw.choice([start, start, "unbounded preceding"]), draw.choice([end, "current row"])
    frame = f"{unit} between {start} and {end} {draw.choice(['', 'exclude group'])}"
    return f"order by {order}{', id desc' if unit == 'rows' else ''} {frame}"


@pytest.fixture
def slid(monkeypatch):
    """The windows that each finished sliding computed."""
    monkeypatch.setattr(steps, "_WORTH_SLIDING", 0)
    monkeypatch.setattr(steps, "_WORTH_SHARING", 0)
    monkeypatch.setattr(steps, "_LARGEST_SLICE", 30_000)
    monkeypatch.setattr(running, "_BATCH_ROWS", 64)
    write_results, calls = running._write_results, []

    def counting(partitions, timeline, *rest):
        write_results(partitions, timeline, *rest)
        calls.append(len(timeline.windows))

    monkeypatch.setattr(running, "_write_results", counting)
    return calls


def require_same_as_duckdb(folder, query, header=""):
    tables = {"events": EVENTS, "shops": "from (values ('a', 1), ('A', 2)) as shops (shop, size)"}
    reference = duckdb.connect().execute("set TimeZone = 'UTC'")
    for name, rows in tables.items():
        reference.execute(f"create table {name} as {rows}")
    write_task(folder, sources="create table unused (id bigint)", past=f"{header}\n{query}", **tables)
    write_task(folder, submission="-- key: id\nfrom events")
    open_task(folder, threads=2).build("past")
    files = [str(path) for path in folder.glob("build/shop/cache/tables/past-*/*/*/part.parquet")]
    ours, theirs = reference.read_parquet(files), reference.sql(query)
    assert ours.columns == theirs.columns
    as_text = "replace(columns(*)::varchar, '-nan', 'nan')"  # the sign of a NaN follows the order of a sum
    ours, theirs = (sorted(table.select(as_text).fetchall(), key=repr) for table in (ours, theirs))
    assert ours
    for our_row, their_row in zip(ours, theirs, strict=True):
        assert our_row == their_row


@pytest.mark.parametrize("seed", range(12))
def test_any_frames_over_the_past_match_duckdb(tmp_path, slid, seed):
    draw = random.Random(seed)
    partition, order = draw.choice(["who", "who, shop", "who, tick % 2"]), draw.choice(list(SPANS))
    windows = [f"{call} over (partition by {partition} {random_window(draw, order)})" for call in CALLS]
    texts = (f"({window})::varchar as w{index}" for index, window in enumerate(windows))  # a hugeint is not stored
    query = f"select id, who, {', '.join(texts)} from events"
    require_same_as_duckdb(tmp_path, query, "-- partition by: who" if seed % 2 else "")
    assert set(slid) == {len(CALLS)}
    assert (len(slid) > 2) == bool(seed % 2)


SLIDES = {
    "a star": f"select *, {THREE} from events {PAST}",
    "a changed star": f"select e.* exclude (odd) replace (-id as id), {THREE} from events as e {PAST}",
    "a join": f"select id, who, size, {THREE} from events as e left join shops as s using (shop) {PAST}",
    "a table's name": f"select e.who, E.id, {THREE} from events as e {PAST}",
    "a struct's field": f"""
        select id, who, {THREE}, min(box.cents) over w as low
        from (select *, {{'cents': -id}} as box from events) {PAST}
    """,
    "names beyond ASCII": f"""
        select id, who, sum("Ä") over w as one, sum("ä") over w as other, {THREE}
        from (select *, id % 7 as "Ä", id % 11 as "ä" from events) {PAST}
    """,
    "earlier sums and clock times": f"""
        with daily as (
            select who, on_day as at_time, sum(cents) as spent, max(cents) as cents, max(at_time::time) as closed
            from events group by all
        )
        select *, {THREE}, sum(spent) over w as ever from daily {PAST}
    """,
    "each key's last row": f"""
        with totals as (select id, who, {THREE} from events {PAST})
        from totals qualify row_number() over (partition by who order by id desc) = 1
    """,
    "each key's maximum": f"""
        with totals as (select id, who, {THREE} from events {PAST})
        select *, max(n) over (partition by who) as most from totals
    """,
    "ties left out of a rows frame": f"""
        select id, who, {THREE} from events
        window w as (partition by who order by at_time rows unbounded preceding exclude group)
    """,
    "a filter": f"select ID, who, {THREE} from events where paid or shop in (select shop from shops) {PAST}",
    "aliases": f"select id, who, {THREE}, total / n / 1e3 as mean, typeof(total) as kind from events {PAST}",
    "an alias that hides a column": f"select id, who, -cents as cents, {THREE} from events {PAST}",
    "other windows": f"""
        select id, who, {THREE}, median(cents) over w as middle, max(price::decimal(30, 3)) over w as money,
            count(*) over (partition by who order by at_time range interval 1 month preceding) as in_month,
            sum(cents) over (partition by who order by id rows between 1 preceding and 1 following) as around
        from events {PAST}
    """,
    "tables before and after": f"""
        with paid_events as (from events where paid), totals as (select id, who, shop, {THREE} from paid_events {PAST})
        select who, max(total) as most, count(size) as sized from totals left join shops using (shop)
        where n > 0 group by who
    """,
    "a descending order with nulls first": f"""
        select id, who, {THREE} from events window w as (partition by who order by until desc nulls first)
    """,
}


@pytest.mark.parametrize("name", SLIDES)
def test_windows_slide_whatever_the_step_around_them(tmp_path, slid, name):
    require_same_as_duckdb(tmp_path, SLIDES[name], "-- partition by: who")
    assert len(slid) > 2


RANGE = "window w as (partition by who order by {} range between {} preceding and current row)"
TRAPS = {
    "windows across the slices": f"""
        select id, who, {THREE} from events window w as (partition by shop order by at_time)
    """,
    "a total across the slices": f"""
        with totals as (select id, who, {THREE} from events {PAST})
        select *, (select max(total) from totals) as most from totals join (select id, who from events) using (id, who)
    """,
    "a later window across the slices": f"""
        with totals as (select id, who, {THREE} from events {PAST})
        select id, events.who, rank() over (partition by events.who order by n) as place
        from events join totals using (id)
    """,
    "another column under the slice's name": f"""
        select id, cents as who, {THREE} from events window w as (partition by who, cents order by at_time)
    """,
    "an outer join": f"""
        with totals as (select id, who, {THREE} from events where paid {PAST})
        select events.id, totals.who, n from events left join totals using (id)
    """,
    "a sum beyond 64 bits": f"select id, who, {THREE}, (sum(huge) over w)::varchar as vast from events {PAST}",
    "a sum of 38 digits": f"""
        select id, who, {THREE}, (sum(if(id < 3, 2::hugeint << 124, 1)) over w)::varchar as vast from events {PAST}
    """,
    "missing and infinite times": f"select id, who, {THREE} from events {RANGE.format('until', 'interval 3 days')}",
    "a descending range": f"select id, who, {THREE} from events {RANGE.format('tick desc', 3)}",
    "a range of dates in days": f"select id, who, {THREE} from events {RANGE.format('on_day', 3)}",
    "a range that varies": f"select id, who, {THREE} from events {RANGE.format('tick', 'id % 5')}",
    "a fractional range": f"select id, who, {THREE} from events {RANGE.format('tick', 2.5)}",
    "a vast range": f"select id, who, {THREE} from events {RANGE.format('id', 2**60)}",
    "a key that is NaN": f"select id, who, {THREE} from events window w as (partition by who, odd order by id)",
    "a collation": f"""
        select id, who, {THREE} from (select * replace (shop collate nocase as shop) from events)
        window w as (partition by who, shop order by id)
    """,
    "an alias in a window": f"select id, who, -cents as owed, sum(owed) over w as debt, {THREE} from events {PAST}",
    "qualify": f"select id, who, {THREE} from events {PAST} qualify n > 2 and min(cents) over w < 0",
    "an alias that is also a constant": f"""
        select id, who, who as user, {THREE} from events window w as (partition by user order by at_time)
    """,
    "such an alias in a filter": f"select id, who, shop as user, {THREE} from events where user <> 'A' {PAST}",
    "a field under a column's name": f"""
        select id, who, box.cents, {THREE} from (select *, {{'cents': -id}} as box from events) {PAST}
        order by cents, id limit 50
    """,
    "a joined table's column": f"""
        select id, who, shops.shop, {THREE} from events left join shops using (shop) {PAST}
    """,
    "windows without names": f"""
        with totals as (select who, count(*) over w, max(cents) over w, min(cents) over w from events {PAST})
        select who, name from totals unpivot (value for name in (columns(* exclude who)))
    """,
    "a bad value that is filtered out later": f"""
        with texts as (select * replace (if(shop = 'a', id::varchar, 'x')::bigint as cents) from events),
        totals as (select id, who, shop, {THREE} from texts window w as (partition by who, shop order by id))
        from totals where shop = 'a'
    """,
    "a bad value that is never read": f"""
        with totals as (select *, {THREE} from (select *, shop::integer as number from events) {PAST})
        select id, who, n from totals
    """,
    "a whole row": f"select id, who, events::varchar as whole, {THREE} from events {PAST}",
    "columns by pattern": f"select columns('id|w'), {THREE} from events {PAST}",
    "columns by position": f"select #5, who, {THREE} from events {PAST}",
    "groups": f"select who, at_time, cents, {THREE} from events group by who, at_time, cents {PAST}",
    "a list that is carried": f"select id, who, tags, {THREE} from (select *, [shop] as tags from events) {PAST}",
}


@pytest.mark.parametrize("name", TRAPS)
def test_sliding_changes_no_result(tmp_path, slid, name):
    require_same_as_duckdb(tmp_path, TRAPS[name], "-- partition by: who")


def test_a_small_value_is_not_lost_to_a_large_one_outside_its_frame(tmp_path, slid):
    query = """
        select id, sum(x) over w as total, min(x) over w as low, avg(x) over w as mean
        from (select id, if(id = 0, 1e300, 0.25::double) as x, who from events)
        window w as (partition by who order by id rows 3 preceding)
    """
    require_same_as_duckdb(tmp_path, query)
    assert slid == [3]


def test_a_partition_too_large_for_memory_is_left_to_duckdb(tmp_path, slid, monkeypatch):
    monkeypatch.setattr(running, "bytes_a_row", lambda timeline: 10**7)
    require_same_as_duckdb(tmp_path, SLIDES["a star"])
    assert slid == []


@pytest.mark.parametrize("aggregate", ["count", "sum", "avg", "max"])
@pytest.mark.parametrize("kind", [np.int64, np.float64])
def test_many_frames_take_no_more_memory_than_is_set_aside(aggregate, kind):
    ticks = np.arange(50_000)
    rows = pa.record_batch(
        {"who": ticks * 0, "tick": ticks, "value": pa.array(ticks.astype(kind), mask=ticks % 9 == 0)}
    )
    weeks = [Frame(Edge("range", 7 * week + 7), Edge("range", 7 * week + 1), 1, True) for week in range(30)]
    windows = {str(week): Window(aggregate, "value", frame) for week, frame in enumerate(weeks)}
    timeline = Timeline(("who",), ("tick",), "tick", (), windows)
    tracemalloc.start()
    frames.slide(rows, timeline, lambda: None)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 0.6 < peak / len(rows) / frames.bytes_a_row(timeline) <= 1
