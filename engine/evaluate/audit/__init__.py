"""The leak audit: tamper with what could not have been known, build the features again, and compare."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from engine.evaluate.audit.clocks import check_clocks
from engine.evaluate.audit.findings import Exemption, Findings, Leak, Outcome
from engine.evaluate.audit.future import probe_future, probe_horizon
from engine.evaluate.audit.labels import probe_own_label
from engine.evaluate.audit.probing import Bench
from engine.evaluate.audit.replays import check_hides, probe_held_out, probe_hidden, replay_views
from engine.evaluate.audit.tracing import Tracer, merged
from engine.evaluate.audit.views import View
from engine.files import digest, read_json, write_json
from engine.run.session import Session
from engine.sql import identifier
from engine.task.model import VALIDATION
from engine.versions import engine_version

__all__ = ["Findings", "Leak", "audit", "check_declarations"]

_PASSES_KEPT = 200
_ROLES = {"label", "as_of", "fold", "group"}  # the options of a model that decide how it is probed


@dataclass(frozen=True)
class Check:
    name: str
    views: Sequence[View]  # its result stands for as long as these do
    run: Callable[[], Outcome]


def check_declarations(session: Session) -> None:
    """Refuse a wrong `known at` or `hides` before any long work."""
    path, passed = session.folder.cache / "audit-declarations.json", session.task.digest
    if read_json(path) != passed:
        bench = Bench(session)
        check_clocks(bench)
        check_hides(bench)
        write_json(path, passed)


def audit(session: Session, everything: bool) -> Findings:
    """Probe the task. Short of `everything`, checks whose tables are as they were when they passed are not run."""
    check_declarations(session)
    bench, path = Bench(session), session.folder.cache / "audit.json"
    passes: dict[str, dict[str, list[str]]] = read_json(path) or {}
    outcomes, remembered = [], 0
    for check in _checks(bench):
        name, failures = _fingerprint(bench, check), bench.failures
        if (earlier := passes.pop(name, None)) and not everything:
            outcome = Outcome(covered=earlier["covered"], gaps=earlier["gaps"])
            remembered += bool(outcome.covered)
        else:
            outcome = check.run()
        if not outcome.leaks and bench.failures == failures:
            passes[name] = {"covered": outcome.covered, "gaps": outcome.gaps}
        outcomes.append(outcome)
    write_json(path, dict(list(passes.items())[-_PASSES_KEPT:]))
    covered = [line for outcome in outcomes for line in outcome.covered]
    covered += [
        f"{', '.join(others)}: the same rows and features as {first}."
        for first, others in _distinct_readers(bench).items()
        if others and covered
    ]
    return Findings(
        merged([leak for outcome in outcomes for leak in outcome.leaks]),
        tuple(covered),
        tuple(dict.fromkeys([*(line for outcome in outcomes for line in outcome.gaps), *_undeclared(bench)])),
        tuple(_exceptions(bench)),
        bench.probes,
        remembered,
    )


def _checks(bench: Bench) -> Iterator[Check]:
    tracer = Tracer(bench)
    for model in _distinct_readers(bench):
        yield Check("future", bench.views(model), partial(probe_future, bench, tracer, model))
        for scope in dict.fromkeys([(), bench.validation]):
            run = partial(probe_horizon, bench, tracer, model, scope)
            yield Check(f"horizon {len(scope)}", bench.views(model, scope), run)
        yield Check("own label", [bench.view(model, "train")], partial(probe_own_label, bench, tracer, model))
    for replay in bench.task.replays.values():
        if replay.hides:
            run = partial(probe_hidden, bench, tracer, replay)
            yield Check(f"hidden {replay.name}", replay_views(bench, replay), run)
        elif replay.name == VALIDATION and bench.validation:
            yield Check("held out", replay_views(bench, replay), partial(probe_held_out, bench, tracer))


def _reading(view: View) -> str:
    return digest(view.node.fingerprint, view.features, view.model and view.model.model_dump(include=_ROLES))


def _distinct_readers(bench: Bench) -> dict[str, list[str]]:
    """Models that read the same rows in the same way share their probes: the first of each kind, and the others."""
    kinds: dict[str, list[str]] = {}
    for model in bench.models:
        readings = [_reading(view) for scope in ((), bench.validation) for view in bench.views(model, scope)]
        kinds.setdefault(digest(readings), []).append(model)
    return {first: others for first, *others in kinds.values()}


def _fingerprint(bench: Bench, check: Check) -> str:
    task = bench.task
    tables = [(view.reader, _reading(view)) for view in check.views]
    declared = [source.header.values for source in task.sources.values()]
    replays = [(replay.hides, [query.digest for query in replay.queries.values()]) for replay in task.replays.values()]
    # `known at` may read parameters, macros and sources that no feature does.
    clocks = [
        bench.step("known_at", f"select ({expression}) from {identifier(name)}").fingerprint
        for name, source in task.sources.items()
        for expression in filter(None, [source.known_at, source.outcomes_known_at])
    ]
    return digest(
        check.name, tables, declared, replays, clocks, list(bench.exempt), list(bench.models), engine_version()
    )


def _undeclared(bench: Bench) -> Iterator[str]:
    if not bench.models:
        yield "The task has no supervised model, so there are no features to compare."
    read = {node.name for node in bench.nodes}
    for replay in bench.task.replays.values():
        if f"{replay.name}.truth" in read and not replay.hides:
            yield f"replay {replay.name}: it has no `hides`, so paths around it were not probed."


def _exceptions(bench: Bench) -> Iterator[Exemption]:
    sources = {node.name for node in bench.nodes if node.source}
    files = {node.query.file for node in bench.nodes if node.query}
    headers = {name: declared.header for name, declared in bench.task.sources.items() if name in sources}
    headers |= {name: query.header for name, query in bench.exempt.items() if query.file in files}
    for name, header in headers.items():
        if reason := header.values.get("audit exception"):
            yield Exemption(name, header.place("audit exception"), reason)
