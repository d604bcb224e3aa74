"""What a replay withholds must not reach the features of its rows, by any path around it."""

from collections.abc import Iterator
from dataclasses import replace

from engine.errors import TaskError
from engine.evaluate.audit.comparing import Comparison, compare
from engine.evaluate.audit.findings import Example, Leak, Outcome
from engine.evaluate.audit.labels import outcome_sources
from engine.evaluate.audit.probing import Bench, Probe, Unbuildable, upstream
from engine.evaluate.audit.scrambling import among
from engine.evaluate.audit.tracing import Tracer
from engine.evaluate.audit.views import View, distinct, spelt
from engine.run.tables import fold_column
from engine.sql import identifier, identifiers
from engine.task.graph import Frame, Node
from engine.task.model import VALIDATION, Replay


def check_hides(bench: Bench) -> None:
    for replay in bench.task.replays.values():
        if replay.hides:
            place = bench.task.place("replays", replay.name, "hides")
            if "truth" not in replay.queries:
                raise TaskError(f"{place}: the replay has no truth.sql to say which rows it hides. Add one.")
            key = bench.key(_truth(bench, replay))
            if not spelt(key, bench.columns(bench.graph.table(replay.hides))):
                raise TaskError(
                    f"{place}: the key of {replay.queries['truth'].file} must be columns of {replay.hides},"
                    " to say which of its rows are hidden."
                )


def replay_views(bench: Bench, replay: Replay) -> list[View]:
    """The tables that hold the replay's rows, as models finally read them."""
    if replay.name == VALIDATION:
        if not (declared := bench.task.config.validation):
            return []
        views = [view for model in bench.models for view in bench.views(model, bench.validation)]
        return distinct(
            [*views, bench.view(declared.table or bench.task.config.output, "predictions", bench.validation)]
        )
    views = distinct(view for model in bench.models for view in bench.views(model))
    return [
        view
        for view in views
        if any(
            node.name.startswith(f"{replay.name}.") for node in upstream([view.node], lambda node: node.kind == "fit")
        )
        and (view.role == "train" or _fold_rows(bench, replay, view) != "true")
    ]


def probe_hidden(bench: Bench, tracer: Tracer, replay: Replay) -> Outcome:
    """Delete the first fold's hidden rows from the source itself, where no path can get around it."""
    assert replay.hides
    outcome, views, truth = Outcome(), replay_views(bench, replay), _truth(bench, replay)
    if not views:
        outcome.gaps.append(f"replay {replay.name}: no supervised model reads its rows, so it was not probed.")
        return outcome
    key, inside = bench.key(truth), Frame(replay)
    source = bench.sql(bench.graph.table(replay.hides))
    ((hidden,),) = bench.rows(f"select count(*) from {source} semi join {bench.sql(truth)} using ({identifiers(key)})")
    if not hidden:
        outcome.gaps.append(f"replay {replay.name}: no row of {replay.hides} is in its truth, so it was not probed.")
        return outcome
    stand_in = (
        f"select * from {identifier(replay.hides)} anti join ({_truth_keys(bench, replay)}) using ({identifiers(key)})"
    )
    action = f"deleting from {replay.hides} the {hidden:,} rows that {replay.name}[0] hides"
    probe = Probe("hidden rows", action, {replay.hides: stand_in}, inside)
    compared = 0
    try:
        for views_in_turn in _models_then_predictions(views, outcome):
            for view, probed in zip(views_in_turn, bench.run(probe, views_in_turn), strict=True):
                comparison = compare(bench, view, probed, _fold_rows(bench, replay, view))
                compared = max(compared, comparison.compared)
                outcome.leaks += tracer.leaks(probe, comparison) or _vanished(bench, tracer, probe, comparison, truth)
    except Unbuildable as failure:
        outcome.gaps.append(f"replay {replay.name}: the probe could not be built: {failure}")
        return outcome
    if compared:
        outcome.covered.append(
            f"replay {replay.name}: {compared:,} rows of its first fold against the {hidden:,} rows"
            f" of {replay.hides} that it hides."
        )
    else:
        outcome.gaps.append(f"replay {replay.name}: its first fold has no row to compare.")
    told = [
        name
        for name, node in bench.stand_ins(inside, views).items()
        if truth in node.inputs.values() and name != replay.hides
    ]
    if told:
        outcome.gaps.append(
            f"replay {replay.name}: these stand-ins read its truth, and were trusted: {', '.join(told)}."
        )
    return outcome


def probe_held_out(bench: Bench, tracer: Tracer) -> Outcome:
    """Scramble the outcomes of the rows that validation judges: nothing inside it may notice."""
    replay, outcome = bench.task.replays[VALIDATION], Outcome()
    views, key = replay_views(bench, replay), bench.key(_truth(bench, replay))
    sources = {source.name: source for view in views if view.role == "train" for source in outcome_sources(bench, view)}
    linked = [source for source in sources.values() if spelt(key, source.columns)]
    if unlinked := [name for name, source in sources.items() if source not in linked]:
        outcome.gaps.append(
            f"replay {VALIDATION}: the key of its truth is not in {', '.join(unlinked)},"
            " so held-out labels were not probed."
        )
    if not linked:
        return outcome
    stand_ins = {source.name: source.stand_in(scrambled=among(key, _truth_keys(bench, replay))) for source in linked}
    probe = Probe("held-out label", f"scrambling the outcomes that {VALIDATION}[0] holds out", stand_ins, Frame(replay))
    try:
        for views_in_turn in _models_then_predictions(views, outcome):
            for view, probed in zip(views_in_turn, bench.run(probe, views_in_turn), strict=True):
                label = [view.model.label] if view.model and view.role == "train" else []
                outcome.leaks += tracer.leaks(probe, compare(bench, view, probed, columns=[*view.features, *label]))
    except Unbuildable as failure:
        outcome.gaps.append(f"replay {VALIDATION}: the probe could not be built: {failure}")
        return outcome
    held_out = bench.session.tables[_truth(bench, replay)].rows
    outcome.covered.append(
        f"replay {VALIDATION}: its first fold against the outcomes of the {held_out:,} rows that it holds out."
    )
    return outcome


def _models_then_predictions(views: list[View], outcome: Outcome) -> Iterator[list[View]]:
    """Predictions would only repeat a leak in the features, and cost a fit to do it."""
    for is_last in (False, True):
        turn = [view for view in views if (view.role == "predictions") == is_last and view.key]
        if turn and not outcome.leaks:
            yield turn


def _truth(bench: Bench, replay: Replay) -> Node:
    return bench.graph.table("truth", (Frame(replay),))


def _truth_keys(bench: Bench, replay: Replay) -> str:
    truth = _truth(bench, replay)
    fold = identifier(fold_column(bench.columns(truth), replay.name))
    return f"select {identifiers(bench.key(truth))} from {identifier(replay.name)}.truth where {fold} = 0"


def _fold_rows(bench: Bench, replay: Replay, view: View) -> str:
    names = spelt([f"{replay.name}_fold"], view.columns) or spelt(["fold"], view.columns)
    return f"{identifier(names[0])}::varchar = '0'" if names and replay.name != VALIDATION else "true"


def _vanished(bench: Bench, tracer: Tracer, probe: Probe, comparison: Comparison, truth: Node) -> list[Leak]:
    """A hidden row that is a candidate only while it is in the source was proposed by peeking."""
    view = comparison.view
    if comparison.probed is view.node or not (key := spelt(bench.key(truth), view.columns)):
        return []
    before, after = (
        f"select {identifiers(key)} from {bench.sql(node)} where {comparison.rows}"
        for node in (view.node, comparison.probed)
    )
    lost = f"({before} except {after}) semi join {bench.sql(truth)} using ({identifiers(key)})"
    found = bench.rows(f"select count(*) over (), columns(*)::varchar from {lost} order by all limit 3")
    if not found:
        return []
    shown = [Example(dict(zip(key, row, strict=True)), "a row", "no row") for _, *row in found]
    return [tracer.leak(probe, replace(comparison, changed={key[-1]: found[0][0]}), key[-1], shown)]
