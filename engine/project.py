"""The Python API. The command line is a thin layer over it."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.database import Database
from engine.errors import EngineError, TaskError, UsageError, suggest
from engine.evaluate.submissions import score_submission
from engine.evaluate.validation import validate
from engine.files import shown
from engine.learners.specs import Supervised, matching
from engine.results import Plan, PlannedStep, Run, Scored, StepRun, Validation
from engine.run.export import export
from engine.run.folder import BuildFolder
from engine.run.memory import default_budget, default_threads, parse_size
from engine.run.saved import load_models, save_models
from engine.run.scheduler import Event
from engine.run.session import Session, Settings
from engine.run.tables import Table, create_view
from engine.run.units import explained
from engine.task.config import Changes
from engine.task.graph import Graph, Node, ancestors
from engine.task.model import Task, find_task, load_task

if TYPE_CHECKING:
    import ibis
    import pandas as pd
    import pyarrow as pa

    from engine.report.audits import Audit

PathLike = str | Path


def open_task(
    name: str,
    *,
    folder: PathLike = ".",
    data: PathLike | None = None,
    out: PathLike | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    parameters: Mapping[str, Any] | None = None,
    variant: str | None = None,
    demo: bool = False,
    sample: float | None = None,
    scheduler: str | None = None,
    progress: Callable[[Event], None] | None = None,
) -> "Project":
    """Open the task `name` of `folder`, or a built-in one. The options are those of the command line."""
    folder = Path(folder).absolute()
    root = find_task(name, folder)
    if demo and data is not None:
        raise UsageError("--demo and --data both say where the inputs are. Give one of them.")
    if threads is not None and threads < 1:
        raise UsageError(f"--threads is {threads}. Give 1 or more.")
    if sample is not None and not 0 < sample <= 1:
        raise UsageError(f"--sample is {sample}. Give a share above 0 and up to 1, such as 0.1.")
    inputs = root / "data" / name / "demo" if demo else Path(data or folder / "data" / name).absolute()
    if demo and not inputs.is_dir():
        raise UsageError(f"{name} has no demo data in {shown(inputs)}. Leave out --demo.")
    built = Path(out or folder / "build" / (f"{name}-demo" if demo else name)).absolute()
    settings = Settings(
        inputs,
        built / "sample" if sample else built,  # a sample must never pass for the real build
        default_budget() if memory is None else parse_size(memory),
        threads or default_threads(),
        demo,
        sample,
        scheduler,
        progress or (lambda event: None),
    )
    return Project(name, root, settings, dict(parameters or {}), variant)


class Project:
    """A task with its folders and budget. Every call reads the task's files afresh, so edits take effect at once."""

    def __init__(self, name: str, root: Path, settings: Settings, parameters: dict[str, Any], variant: str | None):
        self.name, self.root, self.settings, self.parameters, self.variant = name, root, settings, parameters, variant

    def __repr__(self) -> str:
        return f"<task {self.name}: {shown(self.settings.data)} -> {shown(self.settings.out)}>"

    def build(self, table: str | None = None) -> Run:
        """Build what is stale, write submission.csv and save the models; or build just `table`."""
        if table is not None:
            return self._build_table(table)[1]
        try:
            task = self._task()
        except TaskError:
            folder = BuildFolder(self.settings.out)
            with folder.building() if folder.status().get("task") == self.name else nullcontext():
                raise
        with self._session(task) as session:
            with session.folder.building():
                session.check_task()
                graph = session.graph()
                output = graph.read(session.task.config.output)
                session.build([*graph.checks([output], all_sources=True), output])
                save_models(session, graph, output)
                export(session, output, session.folder.submission)
            return summarise(session, session.folder.submission)

    def validate(self, compare: Sequence[str] = (), without: Sequence[str] = (), audit: bool = True) -> Validation:
        """Score the task on its validation replay, beside its baselines and the variants in `compare`.

        Each item of `without` is a group of feature patterns, such as "team_*,age", whose worth is measured.
        """
        task = self._task()
        with self._session(task) as session:
            return self._validate(session, compare, without, audit)

    def report(self, compare: Sequence[str] = (), without: Sequence[str] = (), audit: bool = True) -> Validation:
        """Validate as `validate` does, and write report.html."""
        from engine.reporting import write_report

        with self._session(self._task()) as session:
            validation = self._validate(session, compare, without, audit)
            return replace(validation, run=summarise(session, write_report(session, validation)))

    def audit(self) -> "Audit":
        """Find features that see the future, their own label or hidden rows."""
        with self._session(self._task()) as session:
            session.check_task()
            return _audit(session, everything=True)

    def plan(self) -> Plan:
        """The graph of a build, with what is stale and why. Nothing is written."""
        session = Session(self._task(), self.settings)
        session.check_task()
        graph = session.graph()
        output = graph.read(session.task.config.output)
        nodes = ancestors([output, *graph.checks([output], all_sources=True)])
        stale, section = set(session.find_stale(nodes)), self.variant or ""
        kinds = {"fit": "model", "apply": "model output"}
        return Plan(
            tuple(
                PlannedStep(
                    node.label,
                    kinds.get(node.kind, node.kind),
                    tuple(needed.name for needed in node.inputs.values()),
                    session.catalog.why_stale(section, node) if node in stale else None,
                )
                for node in nodes
                if node.kind != "stack"
            )
        )

    def score(self, submission: PathLike | None = None, answers: PathLike | None = None) -> Scored:
        """Check a submission against the task's rules, and score it when `answers` are given."""
        with self._session(self._task(), tidy=False) as session:
            path = Path(submission or session.folder.submission).absolute()
            rules, scores = score_submission(session, path, Path(answers).absolute() if answers else None)
            return Scored(path, tuple(rules), scores)

    def predict(self, model: PathLike | None = None, reasons: bool = False) -> Run:
        """Write predictions.csv for the inputs with saved models, and with `reasons`, reasons.csv too."""
        saved = load_models(Path(model or self.settings.out / "model").absolute())
        if self.variant not in (None, saved.manifest["variant"]):
            raise UsageError(
                f"{shown(saved.folder)} was not built with --variant {self.variant}. Leave the option out."
            )
        task = self._task(saved.manifest)
        with self._session(task) as session:
            if load_models(saved.folder) != saved:
                raise EngineError(f"{shown(saved.folder)} was replaced by another build just now. Run again.")
            graph = session.graph(given=saved.nodes(task))
            output = graph.read(task.config.output)
            saved.require_same_features(session, graph, output)
            files = {session.folder.path / "predictions.csv": output}
            if reasons:
                files[session.folder.path / "reasons.csv"] = graph.table(f"{_last_model(task, output)}_reasons")
            session.build([*graph.checks([output]), *files.values()])
            if not reasons:
                session.folder.discard("reasons.csv")  # they would explain other predictions
            for path, node in files.items():
                export(session, node, path)
            return summarise(session, *files)

    def table(self, name: str) -> "ibis.Table":
        """Any table, such as `features` or `validation.truth`, built if need be, as a lazy ibis expression."""
        table, _ = self._build_table(name)
        database = self._reader()
        view = name.lower().replace(".", "_")
        database.run(create_view(view, table.sql))
        return database.backend.table(view)

    def arrow(self, name: str) -> "pa.Table":
        table, _ = self._build_table(name)
        with self._reader() as database:
            return database.arrow(table.sql)

    def pandas(self, name: str) -> "pd.DataFrame":
        return self.table(name).to_pandas()

    def shell(self, sql: str | None = None, as_json: bool = False) -> int:
        """Open DuckDB's own shell on the built tables, or run `sql` in it. Returns its exit status."""
        from engine.run.shell import open_shell

        try:
            task = self._task()
        except TaskError:
            task = None  # a mistake in a query is when the shell is needed most
        return open_shell(task, self.settings, sql, as_json)

    def _reader(self) -> Database:
        return Database(self.settings.memory // 2, self.settings.threads)

    def _validate(self, session: Session, compare: Sequence[str], without: Sequence[str], audit: bool) -> Validation:
        task = session.task
        session.check_task()
        if audit:
            from engine.evaluate.audit import check_declarations

            check_declarations(session)
        baselines = task.config.validation.baselines if task.config.validation else []
        overrides = task.overrides
        rivals = {
            name: task.changed([overrides, task.variant_changes(name)], name)
            for name in (*compare, *baselines)
            if name != task.variant
        }
        for group in without:
            changes = [task.variant_changes(task.variant), overrides, _dropping(session, group.split(","))]
            rivals[f"without {group}"] = task.changed(changes, task.variant)
        verdict = validate(session, rivals)
        findings = _audit(session, everything=False) if audit else None
        return Validation(task.variant or task.name, **vars(verdict), audit=findings, run=summarise(session))

    def _build_table(self, name: str) -> tuple[Table, Run]:
        with self._session(self._task()) as session:
            session.check_task()
            graph = session.graph()
            if name.lower() in session.task.config.models:
                raise UsageError(f"{name} is a model. Name one of its tables, such as {name}_scores.")
            node = graph.read(name.lower())
            session.build([*graph.checks([node]), node])
            return session.tables[node], summarise(session)

    def _task(self, saved: Mapping[str, Any] | None = None) -> Task:
        """The task with its variant and --set applied, after what a saved model was built with."""
        task, variant = load_task(self.name, self.root), saved["variant"] if saved else self.variant
        if self.settings.sample and not task.config.entity:
            raise UsageError(f'--sample needs to know what to sample. Add `entity = "column"` to {task.toml.file}.')
        changes = [task.variant_changes(variant)]
        overrides = task.toml.overrides(self.parameters, changes[0])
        if saved:
            still_declared = {
                name: value for name, value in saved["parameters"].items() if name in task.config.parameters
            }
            changes.append(saved["overrides"] | {"parameters": still_declared})
        return replace(task.changed([*changes, overrides], variant), overrides=overrides)

    @contextmanager
    def _session(self, task: Task, tidy: bool = True) -> Iterator[Session]:
        try:
            with Session(task, self.settings, tidy) as session:
                yield session
        except OSError as error:
            raise explained(error, shown(self.settings.out)) from None


def summarise(session: Session, *files: Path) -> Run:
    built = set(session.built)
    tables = {node: table for node, table in session.tables.items() if node.kind not in ("stack", "given")}
    steps = tuple(
        StepRun(node.label, table.rows if table.columns else None, table.seconds, node not in built)
        for node, table in tables.items()
    )
    notes = {f"{node.name}: {note}": None for node, table in tables.items() for note in table.notes}
    seconds, peak = time.perf_counter() - session.started, max(session.governor.peak, session.governor.resident())
    return Run(steps, seconds, peak, session.limits.budget, (*session.warnings, *notes), files)


def _audit(session: Session, everything: bool) -> "Audit":
    from engine.evaluate.audit import audit
    from engine.report.audits import Audit

    return Audit(**vars(audit(session, everything)))


def _last_model(task: Task, output: Node) -> str:
    """The supervised model nearest to the output."""
    names = [node.inputs["model"].name for node in ancestors([output]) if isinstance(node.model, Supervised)]
    if not names:
        raise UsageError(f"{task.name} has no supervised model, so there are no reasons to give.")
    return names[-1]


def _dropping(session: Session, patterns: list[str]) -> Changes:
    """The changes that make every model ignore some features."""
    task, patterns = session.task, [pattern.strip() for pattern in patterns]
    fits = [node for node in ancestors([Graph(task).read(task.config.output)]) if node.kind == "fit"]
    session.binder.bind(task, fits)
    features = {node.name: session.binder.shape(node).columns for node in fits if isinstance(node.model, Supervised)}
    known = {name for columns in features.values() for name in columns}
    for pattern in patterns:
        if not matching(known, [pattern]):
            raise UsageError(f'--without: no model has the feature "{pattern}". {suggest(pattern, known)}')
    ignored = {node.name: node.model.ignore for node in fits if isinstance(node.model, Supervised)}
    return {"models": {name: {"ignore": [*ignored[name], *matching(features[name], patterns)]} for name in features}}
