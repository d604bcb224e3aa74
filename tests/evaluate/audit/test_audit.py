import json

import pytest

import engine
from engine.errors import TaskError
from tests.evaluate.audit.planted import EARLIER, ORDERS, assert_clean, flat_task, orders_task, pairs_task
from tests.support import ROOT, run_cli, write_task

HONEST = f"select order_id, sum(refunded) over ({EARLIER}) as x from orders"
LEAKING = "select order_id, avg(amount) over () as x from orders"


@pytest.mark.parametrize("name", sorted(path.parent.name for path in ROOT.glob("data/*/demo")))
def test_a_built_in_task_raises_no_alarm(tmp_path, name):
    audit = engine.open_task(name, folder=tmp_path, demo=True, memory="4GB", threads=1).audit()
    assert_clean(audit, "rows")
    assert not [gap for gap in audit.gaps if "could not be built" in gap]


def test_the_command_names_the_leak_and_exits_1(tmp_path):
    orders_task(tmp_path, LEAKING)
    result = run_cli(tmp_path, "audit", "--task", "shop", "--json")
    (leak,) = json.loads(result.stdout)["leaks"]
    assert (result.returncode, leak["file"], leak["column"]) == (1, "sql/shop/history.sql", "x")


def test_with_nothing_declared_nothing_is_called_clean(tmp_path):
    text = repr(orders_task(tmp_path, LEAKING, toml="", sources=ORDERS[ORDERS.index("create") :]).audit())
    assert "nothing was checked" in text
    assert "no leak" not in text


def test_an_exception_holds_its_step_and_is_printed(tmp_path):
    audit = orders_task(tmp_path, f"-- audit exception: prices are <b>fixed</b>\n{LEAKING}").audit()
    assert_clean(audit, "future")
    assert "prices are <b>fixed</b>" in repr(audit)
    assert "prices are &lt;b&gt;fixed" in audit._repr_html_()


def test_a_probe_that_cannot_be_built_is_a_gap(tmp_path):
    history = (
        "select order_id, if((select sum(order_id * refunded) from orders) = {}, 1, error('odd')) as x from orders"
    )
    total = flat_task(tmp_path, "select 0 as order_id, sum(order_id * refunded) as x from orders").arrow("history")["x"]
    audit = flat_task(tmp_path, history.format(total[0])).audit()
    assert any("could not be built" in gap for gap in audit.gaps)
    assert "nothing was checked" in repr(audit)


@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("orderd_at", "orderd_at"),
        ("ordered_at::varchar", "is a VARCHAR"),
        ("amount", "one scale"),
        ("max(ordered_at)", "aggregate"),
        ("(select max(ordered_at) from history)", 'no source "history"'),
        ("ordered_at + getvariable('delay')", 'no parameter "delay"'),
        ("ordered_at +", "syntax error"),
    ],
)
def test_a_wrong_known_at_is_refused_with_its_line(tmp_path, expression, complaint):
    sources = "-- The orders." + ORDERS.replace("known at: ordered_at", f"known at: {expression}")
    with pytest.raises(TaskError, match=rf"(?s)sources\.sql, line 2: .*{complaint}"):
        orders_task(tmp_path, HONEST, sources=sources).audit()


def test_validate_probes_only_what_has_changed_and_never_remembers_a_leak(tmp_path):
    project = pairs_task(tmp_path)
    first, second = project.validate().audit, project.validate().audit
    assert (first.probes > 0, second.probes) == (True, 0)
    assert (second.covered, second.gaps) == (first.covered, first.gaps)
    write_task(tmp_path, replays__incident__neighbours="from neighbours")
    assert [project.validate().ok, project.validate().ok] == [False, False]


def test_models_that_read_the_same_rows_share_their_probes(tmp_path):
    twin = '[models.twin]\nlearner = "lightgbm"\ntrain = "rows"\nscore = "rows"\nas_of = "ordered_at"'
    both = "-- key: order_id\nfrom risk_scores semi join twin_scores using (order_id)"
    audit = orders_task(tmp_path, HONEST, toml=f'as_of = "ordered_at"\n{twin}', submission=both).audit()
    assert_clean(audit, "twin")
    assert audit.probes == 3


def test_probes_leave_no_tables_behind(tmp_path):
    orders_task(tmp_path, HONEST).audit()
    kept = sorted(path.name.partition("-")[0] for path in (tmp_path / "build/shop/cache/tables").iterdir())
    assert kept == ["history", "orders", "rows"]
