"""Write a table as the CSV file that leaves the engine."""

from pathlib import Path

from engine.files import content_hash, replacing
from engine.run.session import Session
from engine.sql import identifiers, literal
from engine.task.graph import Node


def export(session: Session, node: Node, path: Path) -> None:
    """Rows go out in key order, so equal tables give equal bytes. A file that is right already is left alone."""
    if path.is_file() and session.folder.status().get(path.name) == [node.fingerprint, content_hash(path)]:
        return
    session.folder.own(path.name)
    session.binder.bind(session.task, [node])
    query = f"select * from ({session.tables[node].sql}) order by {identifiers(session.binder.shape(node).key)}"
    with replacing(path, durable=True) as draft, session.workspace(f"writing {path.name}") as workspace:
        workspace.database.run(f"copy ({query}) to {literal(draft)} (format csv, header, use_tmp_file false)")
    session.folder.update(**{path.name: [node.fingerprint, content_hash(path)]})
