"""Three small tasks in which a test plants a leak, or its honest twin."""

import random
from datetime import datetime, timedelta

from tests.support import open_task, write_data, write_task

MODEL = """
[models.risk]
learner = "linear"
train = "rows"
score = "rows"
"""
SUBMISSION = "-- key: order_id\nselect order_id, score from risk_scores"
ORDERS = """
-- known at: ordered_at
-- outcomes: refunded
create table orders (
    order_id bigint primary key,
    customer_id bigint not null,
    ordered_at timestamp not null,
    amount double not null,
    refunded integer not null
);
"""
EARLIER = "partition by customer_id order by ordered_at range between unbounded preceding and current row exclude group"


def write_orders(folder):
    """120 orders of 6 customers over 60 days, where a customer's two orders share an instant just once."""
    draw = random.Random(1)
    slots = draw.sample([(customer, day) for customer in range(6) for day in range(60)], 119)
    slots.append(next(slot for slot in slots if 20 < slot[1] < 40))
    refunded = [int(draw.random() < 0.3) for _ in slots]
    times = [datetime(2024, 1, 1) + timedelta(days=day) for _, day in slots]
    orders = {
        "order_id": range(120),
        "customer_id": [customer for customer, _ in slots],
        "ordered_at": times,
        "amount": [draw.uniform(1, 1e6) for _ in slots],
        "refunded": refunded,
        "refunded_at": [time + timedelta(days=9) if flag else None for time, flag in zip(times, refunded, strict=True)],
    }
    write_data(folder, orders=orders)


def orders_task(folder, history, toml='as_of = "ordered_at"', sources=ORDERS, **steps):
    """A row for each order, whose feature is the column `x` of the step `history`."""
    write_orders(folder)
    rows = """
        -- key: order_id
        select order_id, customer_id, ordered_at, amount, 2 * x as feature, refunded as label
        from orders left join history using (order_id)
    """
    steps = {"rows": rows, "history": f"-- key: order_id\n{history}", "submission": SUBMISSION} | steps
    write_task(folder, MODEL + toml, sources=sources, **steps)
    return open_task(folder)


def flat_task(folder, history, **steps):
    """The same orders, with no time declared."""
    return orders_task(folder, history, sources=ORDERS.replace("-- known at: ordered_at", ""), **{"toml": ""} | steps)


def churn_task(folder, comparison="<", last_trained="2024-01-31"):
    """A row for each customer every 5 days. The label looks 10 days ahead, and 10 February is scored."""
    write_orders(folder)
    write_task(
        folder,
        '[models.risk]\nlearner = "linear"\ntrain = "training_rows"\nscore = "scoring_rows"\nas_of = "cutoff"',
        sources=ORDERS.replace("-- outcomes: refunded", ""),
        spine="""
            -- key: customer_id, cutoff
            select distinct customer_id, cutoff
            from range(timestamp '2024-01-06', timestamp '2024-03-01', interval 5 day) as cutoffs (cutoff)
            join orders on ordered_at < cutoff
            where cutoff + interval 10 day <= (select max(ordered_at) from orders)
        """,
        rows=f"""
            -- key: customer_id, cutoff
            select customer_id, cutoff, count(*) filter (ordered_at {comparison} cutoff) as orders_so_far,
                (count(*) filter (ordered_at > cutoff and ordered_at <= cutoff + interval 10 day) < 3)::int as label
            from spine join orders using (customer_id) group by all
        """,
        training_rows=f"-- key: customer_id, cutoff\nfrom rows where cutoff <= '{last_trained}'",
        scoring_rows="-- key: customer_id, cutoff\nfrom rows where cutoff = '2024-02-10'",
        submission="-- key: customer_id\nselect customer_id, score from risk_scores",
    )
    return open_task(folder)


def pairs_task(folder, incident="", validation="", **steps):
    """A recommender that trains on replayed incidents, with co-occurrence and ALS as its features."""
    draw = random.Random(2)
    pairs = [(user, item) for user in range(20) for item in range(10) if draw.random() < 0.5]
    write_data(folder, log={"user_id": [user for user, _ in pairs], "item_id": [item for _, item in pairs]})
    toml = f"""
        [models.taste]
        learner = "als"
        train = "log"
        user = "user_id"
        item = "item_id"
        score = "candidates"
        settings = {{ factors = 2, iterations = 2, regularization = 0.1 }}
        [models.ranker]
        learner = "linear"
        train = "training_rows"
        score = "features"
        [replays.incident]
        folds = 2
        hides = "log"
        {incident}
        [replays.validation]
        hides = "log"
        {validation}
        [validation]
        metrics = ["ndcg@3"]
        prediction = "score"
        query = "user_id"
    """
    key = "-- key: user_id, item_id\n"
    lost = key + "from log where uniform(hash(user_id, item_id, getvariable('fold') + {})) < 0.2"
    masked = "from log anti join truth using (user_id, item_id)"
    honest = {
        "sources": "create table log (user_id bigint not null, item_id bigint not null);",
        "neighbours": """
            -- key: anchor_id, item_id
            select a.item_id as anchor_id, b.item_id, count(*) as together
            from log as a join log as b using (user_id) group by all
        """,
        "candidates": key + "from range(20) as u (user_id), range(10) as i (item_id) except from log",
        "features": key
        + """
            select c.user_id, c.item_id, any_value(score) as als, sum(together) as links
            from candidates as c
            join taste_scores using (user_id, item_id)
            left join log on log.user_id = c.user_id
            left join neighbours on anchor_id = log.item_id and neighbours.item_id = c.item_id
            group by all
        """,
        "training_rows": """
            -- key: fold, user_id, item_id
            select features.*, (truth.user_id is not null)::int as label
            from incident.features left join incident.truth using (fold, user_id, item_id)
        """,
        "submission": key + "from ranker_scores",
        "replays__incident__truth": lost.format(0),
        "replays__incident__log": masked,
        "replays__validation__truth": lost.format(9),
        "replays__validation__log": masked,
    }
    write_task(folder, toml, **honest | steps)
    return open_task(folder)


def leaks(audit):
    return {(leak.kind, leak.step, leak.column) for leak in audit.leaks}


def assert_clean(audit, subject):
    """Clean, and not for want of looking."""
    assert leaks(audit) == set()
    assert audit.ok
    assert any(subject in line for line in audit.covered), audit
