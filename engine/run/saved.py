"""Saved models: each library's own files, the fitted steps as parquet, and model.json, which lists them.

model.json is replaced last and in one step, so an interrupted save leaves the previous model whole.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from engine.errors import DataError, TaskError, UsageError
from engine.files import content_hash, digest, replacing, shown, write_text
from engine.learners.specs import Supervised
from engine.run.session import Session
from engine.run.store import entry_name, remove_entries
from engine.run.tables import Part, Table
from engine.task.graph import Graph, Node, ancestors
from engine.task.model import Task

FORMAT = 1
_MANIFEST = "model.json"
# How the saved files are read depends on these; every other option only shaped the training.
_SHAPING = ("learner", "group", "fold", "seeds")


def _learnt(graph: Graph, output: Node) -> dict[str, Node]:
    needed, task = set(ancestors([output])), graph.task
    return {
        name: node
        for (scope, name), node in graph.resolved.items()
        if not scope
        and node in needed
        and (isinstance(task.config.models.get(name), Supervised) or (node.query and node.query.fitted))
    }


def _scoring_columns(session: Session, graph: Graph, model: Supervised) -> list[str]:
    """What the model would take as features from the table that it scores."""
    scored = graph.read(model.score)
    session.binder.bind(graph.task, [scored])
    shape = session.binder.shape(scored)
    return model.pick_features(shape.columns, shape.key)


def save_models(session: Session, graph: Graph, output: Node) -> None:
    folder, learnt = session.folder.path / "model", _learnt(graph, output)
    fingerprint = digest(output.fingerprint, session.task.variant, session.task.overrides, list(learnt))
    try:
        current = load_models(folder)
    except (UsageError, DataError):
        current = None
    if (current and current.manifest["fingerprint"] == fingerprint) or not (learnt or current):
        return
    session.binder.bind(session.task, learnt.values())
    tables = {}
    for name, node in learnt.items():
        table, files = session.tables[node], {}
        # Named by content, so that no file of the previous model is overwritten.
        home = folder / f"{entry_name(node)[:-21]}-{digest([part.hash for part in table.parts])}"
        home.mkdir(parents=True, exist_ok=True)
        for index, part in enumerate(table.parts):
            path = home / (Path(part.path).name if node.model else f"{index}.parquet")
            with replacing(path, durable=len(table.parts) < 20) as draft:
                shutil.copyfile(part.path, draft)
            files[f"{home.name}/{path.name}"] = {"rows": part.rows, "hash": part.hash}
        shape = session.binder.shape(node)
        tables[name] = {"columns": shape.columns, "key": shape.key, "files": files}
        if isinstance(node.model, Supervised):
            tables[name]["model"] = node.model.model_dump(include=set(_SHAPING)) | {"objective": node.model.objective}
            tables[name]["scoring_columns"] = _scoring_columns(session, graph, node.model)
    manifest = {
        "format": FORMAT,
        "task": session.task.name,
        "variant": session.task.variant,
        "parameters": session.task.config.parameters,
        "overrides": session.task.overrides,
        "fingerprint": fingerprint,
        "tables": tables,
    }
    write_text(folder / _MANIFEST, json.dumps(manifest, indent=1, default=str) + "\n", durable=True)
    remove_entries(folder, {file.partition("/")[0] for table in tables.values() for file in table["files"]})


@dataclass(frozen=True)
class Saved:
    folder: Path
    manifest: dict[str, Any]

    def nodes(self, task: Task) -> dict[str, Node]:
        """Stand-ins for all that the task would otherwise have to learn."""
        if self.manifest["task"] != task.name:
            raise UsageError(
                f"{shown(self.folder)} holds a model of the task {self.manifest['task']}, not {task.name}."
            )
        nodes = {}
        for name, saved in self.manifest["tables"].items():
            model = task.config.models.get(name)
            if isinstance(model, Supervised) and "model" in saved:
                for option, value in saved["model"].items():
                    if getattr(model, option) != value:
                        problem = f"{name} was saved with {option} = {value!r}. Put that back, or build again."
                        raise TaskError(f"{task.place('models', name, option)}: {problem}")
            files = saved["files"]
            parts = tuple(Part(str(self.folder / file), files[file]["rows"], "", files[file]["hash"]) for file in files)
            table = Table(saved["columns"], parts)
            nodes[name] = Node("given", name, {"saved": digest(files)}, key=tuple(saved["key"]), given=table)
        return nodes

    def require_same_features(self, session: Session, graph: Graph, output: Node) -> None:
        for name, node in _learnt(graph, output).items():
            if not node.given:
                raise TaskError(f"{shown(self.folder)} does not hold {name}, which the task now needs. Build again.")
            if isinstance(model := graph.task.config.models.get(name), Supervised):
                before, now = self.manifest["tables"][name]["scoring_columns"], _scoring_columns(session, graph, model)
                changes = {"new": set(now) - set(before), "gone": set(before) - set(now)}
                if listed := "; ".join(
                    f"{kind}: {', '.join(sorted(names))}" for kind, names in changes.items() if names
                ):
                    raise TaskError(
                        f"The features of {name} have changed since it was saved in {shown(self.folder)} ({listed})."
                        " Undo the change, or build again."
                    )


def load_models(folder: Path) -> Saved:
    path = folder / _MANIFEST
    if not path.is_file():
        raise UsageError(f"{shown(folder)} holds no saved model. Run `engine build` first, or name one with --model.")
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise UsageError(f"{shown(path)} has format {manifest['format']}, from a later engine. Upgrade this one.")
        hashes = {
            file: about["hash"] for table in manifest["tables"].values() for file, about in table["files"].items()
        }
        _ = (
            manifest["task"],
            manifest["variant"],
            manifest["parameters"],
            manifest["overrides"],
            manifest["fingerprint"],
        )
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DataError(f"{shown(path)} is damaged. Restore it, or build again.") from None
    for file, expected in hashes.items():
        if not (folder / file).is_file() or content_hash(folder / file) != expected:
            raise DataError(f"{shown(folder / file)} is missing or damaged. Restore it, or build again.")
    return Saved(folder, manifest)
