"""A row's features must not change with its own outcomes."""

from engine.evaluate.audit.clocks import is_timed
from engine.evaluate.audit.comparing import Comparison, compare, examples
from engine.evaluate.audit.findings import Outcome
from engine.evaluate.audit.probing import Bench, Probe, Unbuildable
from engine.evaluate.audit.scrambling import Tamperer, among, equal_to, row_hash
from engine.evaluate.audit.tracing import MOST_TRACED, Tracer
from engine.evaluate.audit.views import View, spelt
from engine.sql import identifier, identifiers, literal
from engine.task.graph import ancestors

_SINGLE_ROWS = 3  # each costs a probe


def outcome_sources(bench: Bench, view: View) -> list[Tamperer]:
    """The sources whose outcomes reach the view, less those that a cut in time hides."""
    declared = {name: bench.task.sources[name] for name in bench.sources([view])}
    return [
        Tamperer(bench, name)
        for name, source in declared.items()
        if source.outcomes and not (view.as_of and is_timed(source))
    ]


def probe_own_label(bench: Bench, tracer: Tracer, model: str) -> Outcome:
    outcome, view = Outcome(), bench.view(model, "train")
    if not view.as_of and not outcome_sources(bench, view):
        outcome.gaps.append(f"{model}: its own label was not probed, since no source that reaches it has `outcomes`.")
    for source in outcome_sources(bench, view):
        if not spelt(source.key, view.columns) and (heirs := _heirs(bench, model, source)):
            outcome.gaps.append(
                f"{model}: its rows are not rows of {source.name}, so it is covered only through {', '.join(heirs)}."
            )
            continue
        try:
            _probe_source(bench, tracer, view, source, outcome)
        except Unbuildable as failure:
            outcome.gaps.append(f"{model}: the probe of its own label could not be built: {failure}")
    return outcome


def _heirs(bench: Bench, model: str, source: Tamperer) -> list[str]:
    """The models that learn from this one's scores, with a row for each row of the source."""
    views = [bench.view(name, "train") for name in bench.models]
    fit = bench.graph.table(model)
    return [view.reader for view in views if fit in ancestors([view.node]) and spelt(source.key, view.columns)]


def _probe_source(bench: Bench, tracer: Tracer, view: View, source: Tamperer, outcome: Outcome) -> None:
    link = spelt(source.key, view.columns)
    share, rows, action = _share(bench, view, source, link)
    comparison = _scramble(bench, view, source, share, rows, action)[1]
    subject = f"{view.reader}: {len(view.features)} features"
    against = f"against their own {', '.join(source.outcomes)} in {source.name}"
    if not comparison.compared:
        outcome.gaps.append(f"{view.reader}: no row could be matched with scrambled outcomes of {source.name}.")
        return
    if not comparison.changed:
        outcome.covered.append(f"{subject} of {comparison.compared:,} rows {against}.")
        return
    # The change may have come from other rows' outcomes, as in an out-of-fold encoding. One row alone tells.
    unexplained, singles = set(comparison.changed), 0
    for row in _suspects(bench, comparison, source, link, share):
        named = ", ".join(f"{name} = {value}" for name, value in row.items())
        action = f"scrambling the outcomes of the one row of {source.name} with {named}"
        probe, single = _scramble(bench, view, source, equal_to(row), equal_to(row) if link else None, action)
        outcome.leaks += tracer.leaks(probe, single)
        singles += bool(single.compared)
        if not (unexplained := unexplained - set(single.changed)):
            return
    steady = len(view.features) - len(comparison.changed)
    if steady:
        outcome.covered.append(f"{view.reader}: {steady} features of {comparison.compared:,} rows {against}.")
    moving = ", ".join(name for name in view.features if name in unexplained)
    if singles:
        outcome.covered.append(f"{view.reader}: {moving}, on {singles} rows one at a time, {against}.")
    outcome.gaps.append(
        f"{view.reader}: outcomes reach {moving}, and only {singles} rows were checked for their own. If that is"
        f" an out-of-fold encoding, keep its `fold` column in {view.node.name} to have a whole fold checked."
    )


def _share(bench: Bench, view: View, source: Tamperer, link: tuple[str, ...]) -> tuple[str, str | None, str]:
    """The rows to scramble together: a condition on the source, the same on the view, and their description."""
    assert view.model
    if not link:
        return f"{source.hashed('share')} % 4 = 0", None, "scrambling the outcomes of a quarter of the rows"
    table = ".".join(map(identifier, view.model.train.split(".")))
    rows, share = f"{row_hash(link, 'share')} % 4 = 0", "a quarter of the rows"
    for fold in spelt([view.model.fold or "fold"], view.columns):
        ((first,),) = bench.rows(f"select min({identifier(fold)})::varchar from {bench.sql(view.node)}")
        rows, share = f"{identifier(fold)}::varchar = {literal(first)}", f"fold {first}"
    chosen = among(link, f"select {identifiers(link)} from {table} where {rows}")
    return chosen, rows, f"scrambling the outcomes of {share}"


def _scramble(
    bench: Bench, view: View, source: Tamperer, share: str, rows: str | None, action: str
) -> tuple[Probe, Comparison]:
    """With no condition on `rows`, the rows that own the scrambled outcomes are those whose label changes."""
    assert view.model
    probe = Probe("own label", action, {source.name: source.stand_in(scrambled=share)})
    (probed,) = bench.run(probe, [view])
    if rows is None:
        labels = [
            f"select {identifiers([*view.key, view.model.label])} from {bench.sql(node)}"
            for node in (view.node, probed)
        ]
        rows = among(view.key, f"select {identifiers(view.key)} from ({' except '.join(labels)})")
    return probe, compare(bench, view, probed, rows)


def _suspects(
    bench: Bench, comparison: Comparison, source: Tamperer, link: tuple[str, ...], share: str
) -> list[dict[str, str | None]]:
    """Single rows of the source to try, first those that show the features which changed most rarely."""
    if not link:
        names = source.key or tuple(source.columns)
        found = bench.rows(
            f"select {', '.join(f'{identifier(name)}::varchar' for name in names)} from {bench.sql(source.node)}"
            f" where {share} order by {source.hashed('single')} limit {_SINGLE_ROWS}"
        )
        return [dict(zip(names, row, strict=True)) for row in found]
    rarest = sorted(comparison.changed, key=lambda name: comparison.changed[name])[:MOST_TRACED]
    ranked = [
        (place, example.row) for name in rarest for place, example in enumerate(examples(bench, comparison, name, link))
    ]
    rows = {tuple(row.values()): row for _, row in sorted(ranked, key=lambda entry: entry[0])}
    return list(rows.values())[:_SINGLE_ROWS]
