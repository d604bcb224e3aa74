"""Gather what the report shows, and write the page."""

from collections import defaultdict
from pathlib import Path

from engine.evaluate.diagnostics import model_insights, validation_curve
from engine.files import write_text
from engine.report.page import PageStep, render
from engine.results import Validation
from engine.run.session import Session
from engine.task.graph import Node, ancestors


def write_report(session: Session, validation: Validation) -> Path:
    session.folder.own("report.html")
    graph = session.graph()
    output = graph.read(session.task.config.output)
    session.build([*graph.checks([output], all_sources=True), output])
    models, curve = model_insights(session, graph, output), validation_curve(session)
    page = render(session.task.config.description, validation, curve, models, _steps(session, output))
    write_text(session.folder.path / "report.html", page)
    return session.folder.path / "report.html"


def _steps(session: Session, output: Node) -> list[PageStep]:
    """One entry for each file or model, however many replays and folds build it."""

    def name(node: Node) -> str:
        if node.kind == "stack":
            return name(node.inputs["0"])
        is_replays_own = node.scope and node.query is node.scope[-1].replay.queries.get(node.name, "")
        return f"{node.scope[-1].replay.name}.{node.name}" if is_replays_own else node.name

    copies: dict[str, list[Node]] = defaultdict(list)
    for node in ancestors([output]):
        if node.kind != "stack":
            copies[name(node)].append(node)
    steps = []
    for shown, nodes in copies.items():
        node, tables = nodes[0], [session.tables[copy] for copy in nodes]
        if node.query:
            purpose, text = node.query.header.purpose, node.query.text
        elif node.model:
            purpose, text = node.model.learner, node.model.model_dump_json(indent=2, exclude_defaults=True)
        else:
            purpose = session.task.sources[node.name].header.purpose
            text = "\n".join(f"{column} {kind.lower()}" for column, kind in tables[0].columns.items())
        reads = tuple(dict.fromkeys(name(needed) for copy in nodes for needed in copy.inputs.values()))
        rows = sum(table.rows for table in tables) if tables[0].columns else None
        steps.append(PageStep(shown, node.kind, purpose, text, reads, rows, sum(t.seconds for t in tables), len(nodes)))
    return steps
