"""Features must not change when all that was unknown at their time is deleted or scrambled."""

from collections.abc import Sequence

from engine.evaluate.audit.clocks import Clock, choose_cuts, is_timed
from engine.evaluate.audit.comparing import Comparison, compare, examples
from engine.evaluate.audit.findings import Outcome
from engine.evaluate.audit.probing import Bench, Probe, Unbuildable
from engine.evaluate.audit.scrambling import among
from engine.evaluate.audit.tracing import Tracer
from engine.evaluate.audit.views import View, distinct, spelt
from engine.sql import identifier, identifiers, literal
from engine.task.graph import Scope, ancestors

# Which half of the future stays, if any, and whether rows of the cut's own instant do. A model's rows may owe their
# existence to either, and then the next manner is tried.
_MANNERS = tuple((half, keeps_ties) for keeps_ties in (False, True) for half in (None, 0, 1))


def probe_future(bench: Bench, tracer: Tracer, model: str) -> Outcome:
    outcome, all_views = Outcome(), distinct(bench.views(model))
    views, sources = [view for view in all_views if view.as_of], bench.sources(all_views)
    clocks = _clocks(bench, all_views)
    if not views or not clocks:
        reason = "it has no `as_of`" if not views else "no source that reaches it has `known at`"
        outcome.gaps.append(f"{model}: the future was not probed, since {reason}.")
        return outcome
    if timeless := [name for name in sources if not bench.task.sources[name].known_at]:
        outcome.gaps.append(f"{model}: with no `known at`, these count as always known: {', '.join(timeless)}.")
    outcome.gaps += [
        f"{clock.name}: {clock.untimed_rows:,} rows have a null `known at`, and count as always known."
        for clock in clocks
        if clock.untimed_rows
    ]
    outcome.gaps += [
        f"{model}: {view.node.name} has no column {views[0].as_of}, so only the training rows were probed."
        for view in all_views
        if not view.as_of
    ]
    entities = {bench.task.config.entity or ""}
    for node in ancestors(view.node for view in views):
        entities |= {*tracer.lineage(node).window_entities, node.query.partition_by or ""} if node.query else set()
    cuts = choose_cuts(bench, views, clocks, {name.lower() for name in entities})
    if not cuts:
        outcome.gaps.append(f"{model}: the future was not probed, since no row of a source is as late as any `as_of`.")
    _probe_cuts(bench, tracer, views, clocks, cuts, outcome)
    return outcome


def _clocks(bench: Bench, views: Sequence[View]) -> list[Clock]:
    return [Clock(bench, name) for name in bench.sources(views) if is_timed(bench.task.sources[name])]


def _probe_cuts(
    bench: Bench, tracer: Tracer, views: list[View], clocks: list[Clock], cuts: list[tuple[str, str]], outcome: Outcome
) -> None:
    model, as_of = views[0].reader, identifier(views[0].as_of or "")
    manners, probed_at, compared = list(_MANNERS), [], 0
    labels: list[Comparison] = []
    vanished = 0
    for text, cut in cuts:
        tried: list[dict[str, str]] = []
        problem = ""
        for half, keeps_ties in manners:
            stand_ins = {
                clock.name: clock.as_of(cut, half, keeps_ties or clock.makes_rows_of(views[0])) for clock in clocks
            }
            if stand_ins in tried:
                continue
            tried.append(stand_ins)
            share = "the rows" if half is None else "half of the rows"
            action = f"deleting {share} known after {text}, and hiding what came out at that instant or later"
            probe = Probe("future", action, stand_ins, cut=cut)
            try:
                nodes = bench.run(probe, views)
            except Unbuildable as failure:
                problem = f"the probe could not be built: {failure}"
                continue
            comparisons = [
                compare(bench, view, node, f"{as_of} <= {cut}", f"{as_of} = {cut}")
                for view, node in zip(views, nodes, strict=True)
            ]
            outcome.leaks += [leak for comparison in comparisons for leak in tracer.leaks(probe, comparison)]
            compared = max(compared, sum(comparison.compared for comparison in comparisons))
            problem = problem or "its rows vanish with the future, so only earlier ones could be compared."
            if views[0].role == "train":
                labels.append(
                    compare(bench, views[0], nodes[0], f"{as_of} = {cut}", columns=[bench.models[model].label])
                )
            if any(comparison.in_focus for comparison in comparisons):
                # What was too bold for this cut would be for the next, but either half may suit that one.
                manners = manners[manners.index((None if half is None else 0, keeps_ties)) :]
                probed_at.append(text)
                earlier = f"select count(*) from {bench.sql(views[0].node)} where {as_of} <= {cut}"
                vanished = max(vanished, bench.rows(earlier)[0][0] - comparisons[0].compared)
                break
        else:
            outcome.gaps.append(f"{model}: at the cut {text}, {problem}")
    if labels and all(each.compared and not each.changed for each in labels):
        outcome.gaps.append(
            f"{model}: no label changed with the future, so a feature that copies it would pass. Check that `as_of`"
            " is no later than the label's `known at`, and that `outcomes` names what the label is made of."
        )
    if vanished:
        outcome.gaps.append(
            f"{model}: up to {vanished:,} rows at or before a cut vanish with the future. That is right for rows that"
            " wait for a label, but whether the future chooses the rows, as in survivorship, is not checked."
        )
    if probed_at:
        outcome.covered.append(
            f"{model}: {len(views[0].features)} features of {compared:,} rows against the future of"
            f" {', '.join(clock.name for clock in clocks)}, cut at {', '.join(sorted(probed_at))}."
        )


def probe_horizon(bench: Bench, tracer: Tracer, model: str, scope: Scope) -> Outcome:
    """No label that the model learns from may depend on what came after the first row that it scores."""
    outcome, (train, score) = Outcome(), bench.views(model, scope)
    clocks = _clocks(bench, [train])
    if not (train.model and score.as_of and clocks and (first := _first_scored(bench, train, score, scope))):
        return outcome
    (text, cut), label, as_of = first, train.model.label, identifier(score.as_of)
    subject = f"{model}, in validation" if scope else model
    lasts = ", ".join(clock.last or "null" for clock in clocks)
    if not bench.rows(f"select greatest({lasts}) > {cut}")[0][0]:
        return outcome
    # Thinned, so that cutoffs which count back from the end of the data stay where they are.
    stand_ins = {clock.name: clock.as_of(cut, half=0, keeps_ties=True, knows_cut=True) for clock in clocks}
    action = f"changing only what became known after {text}, the time of a row that the model scores"
    probe = Probe("unfinished label", action, stand_ins, scope[0] if scope else None, cut)
    try:
        (probed,) = bench.run(probe, [train])
    except Unbuildable as failure:
        outcome.gaps.append(f"{subject}: the probe of its labels could not be built: {failure}")
        return outcome
    rows = f"{identifier(label)} is not null"
    if group := train.model.group:  # a model for each cutoff answers only for its own
        rows += " and " + among(
            [group], f"select {identifier(group)} from {bench.sql(score.node)} where {as_of} = {cut}"
        )
    comparison = compare(bench, train, probed, rows, columns=[label])
    if comparison.changed:
        outcome.leaks.append(tracer.leak(probe, comparison, label, examples(bench, comparison, label)))
    if comparison.compared:
        outcome.covered.append(f"{subject}: {comparison.compared:,} training labels against all that follows {text}.")
    else:
        outcome.gaps.append(f"{subject}: no training label was left to compare after a cut at {text}.")
    return outcome


def _first_scored(bench: Bench, train: View, score: View, scope: Scope) -> tuple[str, str] | None:
    """The earliest instant at which the model must stand alone, as text and as SQL."""
    assert train.model
    scored, as_of = bench.sql(score.node), identifier(score.as_of or "")
    instant = f"min({as_of})"
    truth = bench.graph.table("truth", scope) if scope else None
    if truth and (judged := spelt(bench.key(truth), score.columns)):
        scored += " where " + among(judged, f"select {identifiers(judged)} from {bench.sql(truth)}")
    elif shared := spelt(train.identity, score.columns):
        labelled = f"{bench.sql(train.node)} where {identifier(train.model.label)} is not null"
        is_learnt = among(shared, f"select {identifiers(shared)} from {labelled}")
        if bench.rows(f"select 1 from {scored} where {is_learnt} limit 1"):
            # It scores its own training rows too, so only the very last rows can be meant as a forecast.
            instant = f"if(max({as_of}) filter (not {is_learnt}) = max({as_of}), max({as_of}), null)"
    ((text,),) = bench.rows(f"select ({instant})::varchar from {scored}")
    return text and (text, f"{literal(text)}::{score.columns[score.as_of or '']}")
