"""The starter for entities over time: a log of events, cutoffs, and a label from the days after each."""

from dataclasses import dataclass
from datetime import timedelta

from engine.errors import DataError, UsageError, suggest
from engine.starters.clocks import is_daily, link, note_incomplete, time_columns, time_sql
from engine.starters.inputs import Input
from engine.starters.rendering import Draft, free_name, own_columns, quoted, require_no_clash
from engine.starters.roles import ENTITY_WORDS, Place, Request, named_like, places, require_different

OPTIONS = ("entity", "time", "known_at", "horizon", "label", "static")
_MOST_AMOUNTS = 8
_MOST_CATEGORIES = 4
_SUMS_EXACTLY = 10**7  # far enough below exact_sum's limit for later files
_TRAINING_CUTOFFS = 24


@dataclass(frozen=True)
class Log:
    """A table of dated rows."""

    name: str
    known: str  # SQL for when a row became known
    prefix: str = ""  # of the features made from it


def draft(request: Request, tables: list[Input]) -> Draft:
    (log, entity), clock = _find_log(request, tables)
    known_at = request.optional("known_at", "the time when a row became known", log)
    label = request.optional("label", "the one to sum", log)
    require_different(entity=entity, time=clock.column if clock.table is log else None, label=label)
    require_no_clash("time", entity)
    if label and not (log.is_number(label) or log.is_flag(label)):
        raise UsageError(f"--label {label} holds no numbers. Name a column to sum, or leave it out to predict churn.")
    target = "churn" if not label else "any" if log.is_flag(label) else "sum"
    meanings = {"churn": "churn: no row", "any": f"any {label}", "sum": f"the sum of {label}"}
    request.record("label", f"{meanings[target]} within the horizon")

    happened, dated = time_sql(clock), {}
    if clock.table is not log:
        dated[clock.table.name] = _declare(clock.table, happened, f"The time of each row of {log.name}.")
        here, there, key = quoted(log.name), quoted(clock.table.name), quoted(link(log, clock.table) or "")
        happened = f"(select {happened} from {there} where {there}.{key} = {here}.{key})"
    known = time_sql(Place(log, known_at)) if known_at else happened
    dated[log.name] = _declare(log, known, "The events. A column that is filled in later belongs under `outcomes`.")
    note_incomplete(request, log, [entity, *([clock.column] if clock.table is log else []), *filter(None, [known_at])])
    others = [table for table in tables if table.name not in dated and table.find(entity)]
    static = _find_static(request, others, entity)
    side_logs = _side_logs([table for table in others if table is not static], entity)
    side_steps = {free_name(f"{side.prefix}_features", [table.name for table in tables]): side for side in side_logs}
    for time in time_columns([log]) if not known_at else ():
        if time != clock and log.ask(f"bool_or({quoted(time.column)} is null)"):
            request.notes.append(f"If {time.column} is filled in later, declare it and what it dates as `outcomes`.")
        elif time != clock:
            request.notes.append(f"If {time.column} says when a row became known, start with --known-at.")
    _align_entity([log, *others], entity)
    log.exact.discard(label or "")

    timing = Place(log, known_at) if known_at else clock
    values = {
        "log": log.name,
        "entity": entity,
        "happened": happened,
        "known": known,
        "is_daily": is_daily(timing),
        "target": target,
        "side_logs": side_steps,
        "static": static.name if static else None,
        "traits": _traits(static, entity) if static else {},
        **_measures(log, {entity, clock.column, known_at}, label),
        **_schedule(request, log, clock, happened, known),
    }
    return Draft(tables, values, {"log": dated | {side.name: side for side in side_logs}, "side": side_steps})


def _find_log(request: Request, tables: list[Input]) -> tuple[Place, Place]:
    """The entity's column in the table of events, and the time's column there or in a table that it points to."""
    times = request.given("time", tables)
    if times is None:
        times = [time for time in time_columns(tables) if time not in (request.given("known_at", tables) or [])]
    if not times:
        request.settle("time", "the time of each event (none reads as dates)", [], places(tables))

    def times_of(table: Input) -> list[Place]:
        own = [time for time in times if time.table is table]
        return own or [time for time in times if "time" in request.options and link(table, time.table)]

    logs = [table for table in tables if times_of(table)]
    repeating = [place for place in places(logs) if not place.table.is_number(place.column) or _is_whole(place)]
    repeating = [place for place in repeating if place not in times and not place.table.is_unique(place.column)]
    found = request.given("entity", tables)
    if found is None:
        found = named_like(repeating, ENTITY_WORDS) or [p for p in repeating if p.table.is_id(p.column)]
    elif not (found := [place for place in found if place in repeating]):
        raise UsageError(
            f"--entity {request.options['entity']} repeats in no table that has times."
            " For one row an entity, use --kind flat; for times in another file, give --time TABLE.COLUMN."
        )
    found = [place for place in found if any(time.table is place.table for time in times)] or found
    if labels := request.given("label", tables):
        found = [place for place in found if any(label.table is place.table for label in labels)] or found
    entity = request.settle("entity", "the entity of each event", found, repeating or places(tables))
    return entity, request.settle("time", "the time of each event", times_of(entity.table))


def _align_entity(tables: list[Input], entity: str) -> None:
    """One id such as "guest" makes the column text in every table, so that they can be joined."""
    columns = {table: table.find(entity) or entity for table in tables}
    if any(table.types[column] == "VARCHAR" for table, column in columns.items()):
        for table, column in columns.items():
            if table.types[column] != "VARCHAR":
                table.load(table.types | {column: "VARCHAR"})


def _is_whole(place: Place) -> bool:
    return place.table.types[place.column] != "DOUBLE" or place.table.is_id(place.column)


def _declare(table: Input, known: str, purpose: str, prefix: str = "") -> Log:
    table.purpose, table.headers["known at"] = purpose, known
    return Log(table.name, known, prefix)


def _find_static(request: Request, others: list[Input], entity: str) -> Input | None:
    """A table of entities is used only on the user's word, since today's values can give a label away."""
    unique = {table.name.lower(): table for table in others if table.is_unique(table.find(entity) or entity)}
    if "static" not in request.options:
        request.notes += [
            f"{table.name} is not used, since its values may be newer than a cutoff."
            f" If they never change, start with --static {table.name}."
            for table in unique.values()
        ]
        return None
    wanted = request.options["static"]
    if not (table := unique.get(wanted.lower())):
        raise UsageError(f'--static: "{wanted}" is no table with one row for each {entity}. {suggest(wanted, unique)}')
    request.record("static", table.name)
    table.purpose, table.key = "What never changes about each entity.", table.find(entity)
    table.exact.add(table.key or entity)
    table.headers["audit exception"] = "its values are taken never to change"
    return table


def _traits(table: Input, entity: str) -> dict[str, str]:
    """The usable columns, each with its name as a feature."""
    usable = [c for c in table.types if table.is_category(c) or table.is_number(c) or table.types[c] == "BOOLEAN"]
    return {c: f"{table.name}_{c}" for c in usable if c != table.find(entity) and not table.is_id(c)}


def _side_logs(others: list[Input], entity: str) -> list[Log]:
    logs = []
    for table in others:
        column, times = table.find(entity) or entity, time_columns([table])
        if len(times) == 1 and times[0].column.isprintable() and not table.is_unique(column):
            table.exact |= {column, times[0].column}
            logs.append(_declare(table, time_sql(times[0]), "More events.", table.name.lower()))
    return logs


def _measures(log: Input, roles: set[str | None], label: str | None) -> dict[str, object]:
    """The columns that features are made from, each with the name that it has in the steps."""
    times = {place.column for place in time_columns([log])}
    spare = [column for column in log.types if column not in {*roles, *times, label} and not log.is_id(column)]
    numbers = [column for column in spare if log.is_number(column) or log.types[column] == "BOOLEAN"]
    amounts = [*filter(None, [label]), *numbers][:_MOST_AMOUNTS]
    categories = [column for column in spare if log.is_category(column)][:_MOST_CATEGORIES]
    reserved = own_columns("time")
    names = {c: free_name(c, [*reserved, *log.types]) if c.lower() in reserved else c for c in (*amounts, *categories)}
    return {
        "names": names,
        "amounts": {names[c]: "exact_sum" if log.largest(c) < _SUMS_EXACTLY else "sum" for c in amounts},
        "flags": [column for column in amounts if log.types[column] == "BOOLEAN"],
        "categories": [names[column] for column in categories],
        "label": names[label] if label else None,
    }


def _schedule(request: Request, log: Input, clock: Place, happened: str, known: str) -> dict[str, object]:
    """The horizon, and as many backtests as the data's span allows."""
    views = ", ".join(f"{quoted(table.name)} as (from {table.relation})" for table in {log, clock.table})
    times = f"select {happened}::timestamp as happened, {known}::timestamp as known from {quoted(log.name)}"
    first, span, delay = log.database.rows(
        f"with {views} select min(known), epoch(max(known) - min(known)) / 86400,"
        f" ceil(greatest(0, quantile_disc(epoch(known - happened), 0.99)) / 86400)::integer from ({times})"
    )[0]
    usable = (span or 0) - delay
    horizon = request.horizon(next((days for days in (30, 7) if usable >= 6 * days), 1))
    cutoffs = int(usable // horizon) - 1  # those with a horizon of history before them, and a finished label
    if cutoffs < 2:
        mend = f"Give --horizon {int(usable // 3)} or less." if usable >= 3 else "Add more history."
        raise DataError(f"{log.name} spans {span or 0:.0f} days, too few to train and test on {horizon} each. {mend}")
    if delay:
        request.notes.append(f"99% of rows are known within {delay} days, so a label is trusted that much later.")
    folds = max(1, min(3, cutoffs - 2))
    return {
        "horizon": horizon,
        "delay": delay,
        "history_starts_by": (first + timedelta(days=horizon)).date(),
        "folds": folds,
        "stops_early": cutoffs - folds >= 3,
        "training_cutoffs": _TRAINING_CUTOFFS,
    }
