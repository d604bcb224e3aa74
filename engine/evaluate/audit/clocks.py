"""When the rows and outcomes of a source became known, and which instants make the sharpest cuts."""

from collections.abc import Sequence
from functools import cached_property

from engine.errors import TaskError, suggest
from engine.evaluate.audit.probing import Bench
from engine.evaluate.audit.scrambling import INSTANT, NUMBER, Tamperer
from engine.evaluate.audit.views import View, spelt
from engine.sql import identifier, literal
from engine.task.declarations import Declaration
from engine.task.parsing import find_uses

CUTS = 3
_HEADERS = ("known at", "outcomes known at")


def is_timed(declared: Declaration) -> bool:
    return declared.outcomes_known_at is not None


def check_clocks(bench: Bench) -> None:
    """Type-check every `known at`, alone and against the `as_of` of the models that it reaches."""
    for name, declared in bench.task.sources.items():
        header = declared.header
        if "outcomes known at" in header.values and not declared.outcomes:
            raise TaskError(f'{header.place("outcomes known at")}: {name} has no outcomes. Add an "outcomes" line.')
        for title in (title for title in _HEADERS if title in header.values):
            kind = _clock_type(bench, name, title)
            scale = INSTANT if INSTANT.fullmatch(kind) else NUMBER
            if not scale.fullmatch(kind):
                raise TaskError(f'{header.place(title)}: "{title}" is a {kind}. Give a date, a timestamp or a number.')
            for view in (view for model in bench.models for view in bench.views(model)):
                if view.as_of and name in bench.sources([view]) and not scale.fullmatch(view.columns[view.as_of]):
                    raise TaskError(
                        f'{header.place(title)}: "{title}" is a {kind}, but the as_of of the model {view.reader} is'
                        f" a {view.columns[view.as_of]}. Put both on one scale."
                    )


def _clock_type(bench: Bench, name: str, title: str) -> str:
    task, header = bench.task, bench.task.sources[name].header
    expression, place = header.values[title], header.place(title)
    # On the header's own line, so that any error names it. The `where` refuses aggregates and windows.
    text = (
        "\n" * (header.lines[title] - 1) + f"select ({expression}) from {identifier(name)} where ({expression}) is null"
    )
    uses = find_uses(text, header.file)
    for what, used, known in (
        ("source", uses.tables, task.sources),
        ("parameter", uses.variables, task.config.parameters),
    ):
        if unknown := [each for each in used if each not in known]:
            raise TaskError(f'{place}: there is no {what} "{unknown[0]}". {suggest(unknown[0], known)}')
    return next(iter(bench.columns(bench.step("known_at", text, header.file)).values()))


class Clock(Tamperer):
    """A source that says when its rows, or at least its outcomes, became known."""

    @property
    def _known(self) -> str:
        return f"({self.declared.known_at or 'null'})"

    @property
    def _settled(self) -> str:
        return f"({self.declared.outcomes_known_at})"

    @cached_property
    def _extent(self) -> tuple[str | None, str | None, int]:
        """The last instants of a row and of anything, both as SQL, and the rows that have no time."""
        text = (
            f"select max({self._known}) as last_row, greatest(last_row, max({self._settled})) as last,"
            f" count(*) - count({self._known}) as untimed from {identifier(self.name)}"
        )
        node = self._bench.step("extent", text)
        *instants, untimed = self._bench.rows(
            f"select last_row::varchar, last::varchar, untimed from {self._bench.sql(node)}"
        )[0]
        last_row, last = (
            value and f"{literal(value)}::{kind}"
            for value, kind in zip(instants, self._bench.columns(node).values(), strict=False)
        )
        return last_row, last, untimed if self.declared.known_at else 0

    @property
    def last(self) -> str | None:
        return self._extent[1]

    @property
    def untimed_rows(self) -> int:
        return self._extent[2]

    def as_of(self, cut: str, half: int | None, keeps_ties: bool, knows_cut: bool = False) -> str:
        """The source as it could have been seen at `cut`.

        With `half`, that half of the later rows stays, and the last. With `knows_cut`, so do outcomes of that instant.
        """
        kept = f"coalesce({self._known} {'<=' if keeps_ties or self.outcomes else '<'} {cut}, true)"
        if half is not None:
            is_spared = f"{self.hashed('thin')} % 2 = {half} or {self._known} = {self._extent[0] or 'null'}"
            kept += f" or ({self._known} > {cut} and ({is_spared}))"
        # An outcome whose own time is null has not come in yet.
        is_pending = literal(self._settled != self._known)
        later = ">" if knows_cut else ">="
        hidden = (
            f"(coalesce({self._settled} {later} {cut}, {is_pending}) or coalesce({self._known} {later} {cut}, false))"
        )
        return self.stand_in(kept, hidden, cut)

    def ties(self, entities: set[str], instants: str) -> str:
        """A query for those of `instants` at which something became known, and how many entities had two rows."""
        columns = [identifier(name) for name in self.columns if name.lower() in entities]
        twins = " + ".join(f"(count({name}) > count(distinct {name}))::integer" for name in columns) or "0"
        timed = f"select *, {self._settled} as audit_instant from {identifier(self.name)}"
        text = (
            f"select audit_instant as instant, {twins} as twins from ({timed})"
            f" where audit_instant in ({instants}) group by audit_instant"
        )
        return f"select instant, twins from {self._bench.sql(self._bench.step('ties', text))}"

    def makes_rows_of(self, view: View) -> bool:
        return bool(spelt(self.key, view.columns))


def choose_cuts(
    bench: Bench, views: Sequence[View], clocks: Sequence[Clock], entities: set[str]
) -> list[tuple[str, str]]:
    """Instants of the views, as text and as SQL: one in each part of their span, and one at least for each view."""
    lasts = [clock.last for clock in clocks if clock.last]
    if not lasts:
        return []
    last = f"greatest({', '.join(lasts)})"
    times = [(view, identifier(view.as_of or "")) for view in views]
    by_name = " union all ".join(f"select {time} from {_table_name(view)}" for view, time in times)
    ties = " union all ".join(clock.ties(entities, by_name) for clock in clocks)
    rows = " union all ".join(
        f"select {time} as instant, {index} as view from {bench.sql(view.node)}"
        for index, (view, time) in enumerate(times)
    )
    found = bench.rows(f"""
        with instants as (
            select instant, count(*) as size, bool_or(view = {len(views) - 1}) as is_scored
            from ({rows}) where instant <= {last} group by instant
        ),
        ties as (select instant, sum(twins) as twins from ({ties}) group by instant),
        ranked as (
            select
                instant,
                is_scored,
                ntile({CUTS}) over (order by instant) as part,
                row_number() over (order by
                    instant < {last} desc, twins desc nulls last, size desc, hash(instant), instant
                ) as place
            from instants left join ties using (instant)
        ),
        chosen as (select * from ranked qualify place = min(place) over (partition by part))
        select instant::varchar, typeof(instant) from (
            select instant, part from chosen
            union all
            select arg_min(instant, place), {CUTS + 1} from ranked
            where is_scored and instant < {last} and not (select bool_or(is_scored) from chosen)
        )
        where instant is not null
        order by part = 1, part  -- the first probe is the boldest, and needs earlier rows to compare
    """)
    return [(text, f"{literal(text)}::{kind}") for text, kind in found]


def _table_name(view: View) -> str:
    return ".".join(map(identifier, getattr(view.model, view.role).split(".")))
