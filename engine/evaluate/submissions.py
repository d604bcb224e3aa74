"""Check anyone's submission against the task's rules, and score it against answers."""

from pathlib import Path

from engine import sources
from engine.errors import DataError, UsageError
from engine.evaluate.judging import Judge, Score, declared_metrics
from engine.files import content_hash, shown
from engine.run.binding import Shape
from engine.run.session import Session
from engine.run.tables import Part, Table
from engine.schema import Column, Source
from engine.task.graph import Frame, Graph, Node
from engine.task.model import VALIDATION


def score_submission(session: Session, submission: Path, answers: Path | None) -> tuple[list[str], dict[str, Score]]:
    """The rules that the file keeps, and its scores. A broken rule raises."""
    task, declared = session.task, Graph(session.task)
    output = declared.read(task.config.output)
    session.binder.bind(task, [output])
    shape = session.binder.shape(output)
    judged = {task.config.validation.prediction} if task.config.validation else set()
    table = _read(session, submission, "submission", shape, {*shape.key, *judged})
    stand_in = Node("given", output.name, {"file": content_hash(submission)}, key=shape.key, given=table)
    graph = session.graph(given={output.name: stand_in}, keep=False)
    rules = [graph.check(name) for name, check in task.checks.items() if task.config.output in check.tables]
    try:
        session.build(rules)
    except DataError as error:
        raise DataError(f"{shown(submission)} was refused.\n{error}") from None
    kept = [f"The key ({', '.join(shape.key)}) is unique."]
    kept += [rule.query.header.purpose or rule.name for rule in rules if rule.query]
    if answers is None:
        return kept, {}

    validation = task.config.validation
    if validation is None or validation.table not in (None, task.config.output):
        raise UsageError(f"{task.toml.file} has no [validation] of its output table, so answers cannot be scored.")
    truth_node = declared.table("truth", (Frame(task.replays[VALIDATION]),))
    session.binder.bind(task, [truth_node])
    truth_shape = session.binder.shape(truth_node)
    metrics = declared_metrics(task, shape.columns, truth_shape.columns, truth_shape.key)
    needed = {name: kind for name, kind in truth_shape.columns.items() if name in (*truth_shape.key, validation.label)}
    truth = _read(session, answers, "answers", Shape(needed, truth_shape.key), set(needed))
    with session.workspace("scoring") as workspace:
        judge = Judge(workspace.database, validation, truth_shape.key, [table.sql], [truth.sql])
        return kept, {metric.name: judge.measure(metric, workspace.scratch / "values.parquet") for metric in metrics}


def _read(session: Session, path: Path, name: str, shape: Shape, required: set[str]) -> Table:
    if not path.is_file():
        raise UsageError(f"{shown(path)} is not a file. Name the {name} to read.")
    # Text is read back as written, and a float keeps every digit that another program gave it.
    plain = {"FLOAT": "DOUBLE"}
    columns = {column: "VARCHAR" if "MAP(" in kind else plain.get(kind, kind) for column, kind in shape.columns.items()}
    declared = tuple(Column(column, kind, column in required) for column, kind in columns.items())
    folder = session.limits.scratch / name
    folder.mkdir(parents=True)
    with session.workspace(f"reading {shown(path)}") as workspace, workspace.without_transaction() as database:
        files = sources.convert(database, Source(name, declared, (shape.key,)), [path], folder)
    return Table(columns, tuple(Part.of(file, 1, external=True) for file in files))
