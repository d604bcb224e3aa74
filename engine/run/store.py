"""The cache: a folder of parquet for each table, named by its fingerprint."""

import re
import shutil
from pathlib import Path

from engine.files import read_json, write_json
from engine.run.tables import Table
from engine.run.units import restored_outcome, stored_outcome
from engine.task.graph import Node

_MANIFEST = "table.json"
_ENTRY = re.compile(r".*-[0-9a-f]{20}")
SHARED_ENTRY = "shared-" + "0" * 20  # units that several nodes use; no table has this name, so it is never kept


def entry_name(node: Node) -> str:
    return f"{re.sub(r'[^a-z0-9_]', '_', node.name)[:60]}-{node.fingerprint}"


class Store:
    def __init__(self, cache: Path) -> None:
        self.folder = cache / "tables"

    def load(self, entry: str) -> Table | None:
        """The table, unless it is missing or any of its files is damaged."""
        stored = read_json(self.folder / entry / _MANIFEST)
        if not (outcome := restored_outcome(stored, self.folder / entry)):
            return None
        return Table(stored["columns"], outcome.parts, None, outcome.seconds, outcome.notes)

    def save(self, entry: str, table: Table) -> None:
        folder = self.folder / entry
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / _MANIFEST, stored_outcome(table, folder) | {"columns": table.columns})
        used = {Path(part.path).relative_to(folder).parts[0] for part in table.parts if not part.external}
        for unit in folder.iterdir():  # slices of an attempt that was divided differently
            if unit.is_dir() and unit.name not in used:
                shutil.rmtree(unit)


def remove_entries(folder: Path, kept: set[str]) -> None:
    """Remove the folders that we named, except those in `kept`."""
    for entry in folder.glob("*"):
        if entry.name not in kept and _ENTRY.fullmatch(entry.name):
            shutil.rmtree(entry, ignore_errors=True)
