"""The starter for recommendation: which new items will each user take?"""

from engine.errors import DataError, UsageError
from engine.starters.clocks import note_incomplete, time_columns, time_sql
from engine.starters.inputs import Input
from engine.starters.rendering import Draft, quoted, require_no_clash
from engine.starters.roles import ENTITY_WORDS, Place, Request, named_like, places, require_different

OPTIONS = ("entity", "item", "time", "horizon")
_ITEM_WORDS = "item|product|sku|article|movie|film|book|edition|track|song|video|game|content|stock"


def draft(request: Request, tables: list[Input]) -> Draft:
    users = request.given("entity", tables) or named_like(places(tables), ENTITY_WORDS)
    items = request.given("item", tables) or named_like(places(tables), _ITEM_WORDS)
    # The log is the table that has both, unlike a list of users or a catalogue.
    logs = [table for table in tables if all(any(p.table is table for p in found) for found in (users, items))]
    if users and items and not logs:
        raise UsageError(f"No table has both {users[0].column} and {items[0].column}. Name others: --entity, --item.")
    log, user = request.settle("entity", "the user", [p for p in users if p.table in (logs or tables)], places(tables))
    others = [place for place in places([log]) if place.column != user]
    item = request.settle("item", "the item", [place for place in items if place.table is log], others).column
    times = request.given("time", [log]) or time_columns([log])
    clock = request.settle("time", "the time of each row", times) if times else None
    require_different(entity=user, item=item, time=clock.column if clock else None)
    require_no_clash("recommend", user, item)
    time = time_sql(clock) if clock else None
    note_incomplete(request, log, [user, item, *([clock.column] if clock else [])])

    log.purpose = "Who took what."
    if time:
        log.headers["known at"] = time
    elif "horizon" in request.options:
        raise UsageError(f"--horizon needs times, and {log.name} has none. Give --time, or leave it out.")
    else:
        request.record("time", "none, so validation hides a fifth of the pairs")
    horizon = _find_horizon(request, Place(log, user), item, time) if time else None
    values = {"log": log.name, "user": user, "item": item, "time": time, "horizon": horizon}
    return Draft(tables, values, {"log": {log.name: None}, "replay": {"training": None, "validation": None}})


def _find_horizon(request: Request, user: Place, item: str, time: str) -> int:
    """By default, the days that hold the last tenth of the pairs."""
    log = user.table
    pairs = (
        f"select epoch(min({time})) / 86400 as day from {log.relation} group by {quoted(user.column)}, {quoted(item)}"
    )
    span, tenth = log.database.rows(f"select max(day) - min(day), max(day) - quantile_disc(day, 0.9) from ({pairs})")[0]
    horizon = request.horizon(max(1, int(min(tenth or 0, (span or 0) / 4))))
    if (span or 0) < 3 * horizon:
        mend = f"Give --horizon {int(span // 3)} or less." if span and span >= 3 else "Add more history."
        raise DataError(f"{log.name} spans {span or 0:.0f} days, too few to train and test on {horizon} each. {mend}")
    return horizon
