"""Score a task on its validation replay, beside other versions of it."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from engine.errors import TaskError, UsageError
from engine.evaluate.judging import Difference, Judge, Score, declared_metrics, difference
from engine.evaluate.metrics import Metric
from engine.files import content_hash, digest, read_json, replacing, write_json
from engine.run.session import Session
from engine.task.graph import Frame, Node
from engine.task.model import VALIDATION, Task
from engine.workspace import Workspace


@dataclass(frozen=True)
class Rival:
    """Another version of the task: a baseline, a variant, or the task without some features."""

    name: str
    scores: dict[str, Score]
    difference: Difference | None  # the task's headline metric less the rival's


@dataclass(frozen=True)
class Verdict:
    scores: dict[str, Score]  # the headline metric first
    rivals: tuple[Rival, ...]
    since_last: Difference | None
    recall: dict[str, float]


@dataclass(frozen=True)
class Trial:
    """The nodes that validate one version of a task, a node for each fold."""

    task: Task
    predictions: list[Node]
    truth: list[Node]
    candidates: list[Node]
    checks: list[Node]

    @property
    def nodes(self) -> list[Node]:
        return [*self.checks, *self.predictions, *self.truth, *self.candidates]


def plan_trial(session: Session, task: Task, is_main: bool) -> Trial:
    declared = task.config.validation
    if declared is None:
        raise UsageError(f"{task.toml.file} has no [validation] table. Add one, and the replay that it judges.")
    # A rival that is no variant has no section of the cache to itself, and must not displace the task's tables.
    graph, replay = session.graph(task, keep=is_main or task.variant != session.task.variant), task.replays[VALIDATION]
    scopes = [(Frame(replay, fold),) for fold in range(replay.folds)]
    predictions = [graph.read(declared.table or task.config.output, scope) for scope in scopes]
    truth = [graph.table("truth", scope) for scope in scopes]
    candidates = [graph.read(declared.candidates, scope) for scope in scopes if declared.candidates and is_main]
    checks = [check for scope in ((), *scopes) for check in graph.checks(predictions + truth, scope)]
    return Trial(task, predictions, truth, candidates, checks)


def trial_metrics(session: Session, trial: Trial) -> list[Metric]:
    session.binder.bind(trial.task, trial.nodes)
    predicted, truth = session.binder.shape(trial.predictions[0]), session.binder.shape(trial.truth[0])
    for node in trial.candidates[:1]:
        if missing := {"source", *truth.key} - set(session.binder.shape(node).columns):
            raise TaskError(
                f"{trial.task.place('validation', 'candidates')}: {node.name} has no column {min(missing)}."
            )
    return declared_metrics(trial.task, predicted.columns, truth.columns, truth.key)


def trial_judge(session: Session, trial: Trial, workspace: Workspace) -> Judge:
    assert trial.task.config.validation
    predictions, truth = ([session.tables[node].sql for node in nodes] for nodes in (trial.predictions, trial.truth))
    key = session.binder.shape(trial.truth[0]).key
    return Judge(workspace.database, trial.task.config.validation, key, predictions, truth)


def validate(session: Session, others: dict[str, Task]) -> Verdict:
    main = plan_trial(session, session.task, is_main=True)
    trials = {name: plan_trial(session, task, is_main=False) for name, task in others.items()}
    metrics = trial_metrics(session, main)
    for trial in trials.values():
        trial_metrics(session, trial)
    session.build([node for trial in (main, *trials.values()) for node in trial.nodes])

    with session.workspace("validation") as workspace:

        def measure(trial: Trial, index: int) -> tuple[dict[str, Score], Path]:
            judge, values = trial_judge(session, trial, workspace), workspace.scratch / f"{index}.parquet"
            scores = {metric.name: judge.measure(metric, values) for metric in reversed(metrics)}
            return dict(reversed(scores.items())), values  # which the headline metric wrote last

        scores, values = measure(main, 0)
        rivals = []
        for index, (name, trial) in enumerate(trials.items(), 1):
            rival_scores, rival_values = measure(trial, index)
            rivals.append(Rival(name, rival_scores, difference(workspace.database, metrics[0], values, rival_values)))
        offered = [session.tables[node].sql for node in main.candidates]
        recall = trial_judge(session, main, workspace).recall_by_source(offered) if offered else {}
        since_last = _compare_with_last(session, main, metrics[0], values, workspace)
    return Verdict(scores, tuple(rivals), since_last, recall)


def _compare_with_last(
    session: Session, trial: Trial, metric: Metric, values: Path, workspace: Workspace
) -> Difference | None:
    """The change since the latest validation that differed from this one, if it judged the same truth."""
    folder = session.folder.path / "validation"
    folder.mkdir(exist_ok=True)
    truth = digest(metric.name, [[part.hash for part in session.tables[node].parts] for node in trial.truth])
    run = {"name": digest(truth, [node.fingerprint for node in trial.predictions]), "truth": truth}
    earlier = [
        past
        for past in read_json(folder / "runs.json") or []
        if past["name"] != run["name"]
        and (path := folder / f"{past['name']}.parquet").exists()
        and content_hash(path) == past["hash"]
    ][-1:]
    with replacing(folder / f"{run['name']}.parquet") as draft:
        shutil.copyfile(values, draft)
    write_json(folder / "runs.json", [*earlier, run | {"hash": content_hash(values)}])
    for path in folder.glob("[0-9a-f]" * 20 + ".parquet"):
        if path.stem not in (kept["name"] for kept in (*earlier, run)):
            path.unlink()
    if not earlier or earlier[0]["truth"] != truth:
        return None
    return difference(workspace.database, metric, values, folder / f"{earlier[0]['name']}.parquet")
