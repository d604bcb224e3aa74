import pytest

from tests.evaluate.audit.planted import EARLIER, ORDERS, assert_clean, churn_task, leaks, orders_task

BY_TIME = "partition by customer_id order by ordered_at"
RUNNING = f"""
    -- key: customer_id, ordered_at
    select customer_id, ordered_at, sum(sum(refunded)) over ({BY_TIME}) as refunds from orders group by 1, 2
"""
AS_OF = """
    select order_id, running.refunds as x from orders
    asof left join running on orders.customer_id = running.customer_id and orders.ordered_at {} running.ordered_at
"""
LATE_OUTCOMES = ORDERS.replace("refunded\n", "refunded, refunded_at\n-- outcomes known at: refunded_at\n").replace(
    "amount double", "refunded_at timestamp, amount double"
)
SELF_JOIN = """
    select a.order_id, count(b.refunded_at) as x from orders as a
    left join orders as b on a.customer_id = b.customer_id and b.{} < a.ordered_at group by all
"""


@pytest.mark.parametrize(
    ("expression", "through"),
    [
        pytest.param(f"sum(refunded) over ({BY_TIME})", "window", id="frame with the current row"),
        pytest.param(
            f"sum(refunded) over ({BY_TIME}, order_id rows between unbounded preceding and 1 preceding)",
            "window",
            id="tie at one instant",
        ),
        pytest.param(f"lead(amount) over ({BY_TIME}, order_id)", "window", id="lead"),
        pytest.param("count(*) over (partition by customer_id)", "window", id="count of a whole life"),
        pytest.param("amount - (select avg(amount) from orders)", "subquery", id="global mean"),
        pytest.param("date_diff('day', ordered_at, max(ordered_at) over ())", "window", id="end of the data"),
    ],
)
def test_an_expression_that_sees_the_future_is_named(tmp_path, expression, through):
    audit = orders_task(tmp_path, f"select order_id, {expression} as x from orders").audit()
    assert leaks(audit) == {("future", "history", "x")}
    assert (audit.leaks[0].through, audit.leaks[0].chain) == (through, ("history.x", "rows.feature"))
    assert not audit.ok


def test_strict_history_is_clean_though_its_float_sums_round_differently(tmp_path):
    rounding = (
        f"sum(amount * refunded) over ({BY_TIME}) - sum(amount * refunded) over (partition by customer_id, ordered_at)"
    )
    history = f"select order_id, coalesce(sum(refunded) over ({EARLIER}), 0) + {rounding} as x from orders"
    assert_clean(orders_task(tmp_path, history).audit(), "future")


def test_an_inclusive_asof_join_is_named_and_not_the_running_total(tmp_path):
    assert leaks(orders_task(tmp_path, AS_OF.format(">="), running=RUNNING).audit()) == {("future", "history", "x")}


def test_a_strict_asof_join_is_clean(tmp_path):
    assert_clean(orders_task(tmp_path, AS_OF.format(">"), running=RUNNING).audit(), "future")


def test_a_leak_behind_a_strict_asof_join_is_followed_through_it(tmp_path):
    running = RUNNING.replace(BY_TIME, "partition by customer_id")
    assert leaks(orders_task(tmp_path, AS_OF.format(">"), running=running).audit()) == {
        ("future", "running", "refunds")
    }


def test_a_joined_total_over_all_time_is_named(tmp_path):
    totals = "-- key: customer_id\nselect customer_id, exact_sum(amount) as spend from orders group by all"
    history = "select order_id, spend as x from orders join totals using (customer_id)"
    assert leaks(orders_task(tmp_path, history, totals=totals).audit()) == {("future", "totals", "spend")}


def test_an_honest_window_under_a_leaking_one_is_not_blamed(tmp_path):
    past = f"-- key: order_id\nselect *, sum(refunded) over ({EARLIER}) as refunds from orders"
    history = "select order_id, max(refunds) over (partition by customer_id) as x from past"
    assert leaks(orders_task(tmp_path, history, past=past).audit()) == {("future", "history", "x")}


def test_an_outcome_passed_straight_on_is_named_where_it_becomes_a_feature(tmp_path):
    audit = orders_task(tmp_path, "select order_id, refunded as x from orders").audit()
    assert leaks(audit) == {("future", "rows", "feature")}
    assert all({example.before, example.after} == {"0", "2"} for example in audit.leaks[0].examples)


def test_an_earlier_rows_outcome_that_came_in_later_is_a_leak(tmp_path):
    audit = orders_task(tmp_path, SELF_JOIN.format("ordered_at"), sources=LATE_OUTCOMES).audit()
    assert leaks(audit) == {("future", "history", "x")}


def test_an_outcome_that_is_used_once_it_came_in_is_clean(tmp_path):
    assert_clean(orders_task(tmp_path, SELF_JOIN.format("refunded_at"), sources=LATE_OUTCOMES).audit(), "future")


def test_a_row_that_is_used_before_it_arrived_is_a_leak(tmp_path):
    sources = ORDERS.replace("known at: ordered_at", "known at: ordered_at + to_days((order_id % 2 * 20)::int)")
    audit = orders_task(
        tmp_path, f"select order_id, count(*) over ({EARLIER}) as x from orders", sources=sources
    ).audit()
    assert leaks(audit) == {("future", "history", "x")}


def test_a_label_that_is_declared_known_in_time_is_reported_as_unchecked(tmp_path):
    sources = ORDERS.replace("known at: ordered_at", "known at: ordered_at - interval 1 hour")
    audit = orders_task(tmp_path, "select order_id, refunded as x from orders", sources=sources).audit()
    assert any("no label changed" in gap for gap in audit.gaps)


def test_cutoffs_that_depend_on_the_end_of_the_data_are_clean_and_covered(tmp_path):
    audit = churn_task(tmp_path).audit()
    assert_clean(audit, "future")
    assert_clean(audit, "training labels")
    assert audit.gaps == ()


def test_an_event_at_the_cutoff_is_not_history(tmp_path):
    assert leaks(churn_task(tmp_path, comparison="<=").audit()) == {("future", "rows", "orders_so_far")}


def test_a_label_whose_horizon_has_not_ended_is_a_leak(tmp_path):
    audit = churn_task(tmp_path, last_trained="2024-02-05").audit()
    assert leaks(audit) == {("unfinished label", "training_rows", "label")}
    assert {example.row["cutoff"] for example in audit.leaks[0].examples} == {"2024-02-05 00:00:00"}
