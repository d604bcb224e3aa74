"""Which cache entry each table last was. That tells what is stale, what the shell shows, and what to keep."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from engine.files import read_json, write_json
from engine.run.store import Store, entry_name
from engine.run.tables import Table, create_view, set_variables, stacked
from engine.task.graph import Node, Scope, address
from engine.task.model import Task

PREDICTION = "(predict)"  # a section of its own, so that predicting never evicts a build


@dataclass(frozen=True)
class Record:
    entry: str
    name: str
    replays: list[str]
    folds: list[int]
    recipe: dict[str, str]


class Catalog:
    """Records are grouped in sections, one for each variant; the task as declared is the section ""."""

    def __init__(self, cache: Path) -> None:
        self._path = cache / "catalog.json"
        stored = read_json(self._path) or {}
        self.bound: list[str] = stored.get("bound", [])  # digests of tasks that passed the type check
        self.parameters: dict[str, str] = stored.get("parameters", {})  # each section's latest, as SQL
        self.sections: dict[str, dict[str, Record]] = defaultdict(dict)
        for section, records in stored.get("sections", {}).items():
            self.sections[section] = {name: Record(**record) for name, record in records.items()}

    def record(self, section: str, scope: Scope, name: str, node: Node) -> None:
        replays, folds = [frame.replay.name for frame in scope], [frame.fold for frame in scope]
        self.sections[section][address(scope, name)] = Record(entry_name(node), name, replays, folds, node.recipe)

    def why_stale(self, section: str, node: Node) -> str:
        before = self.sections[section].get(node.label) or self.sections[""].get(node.label)
        if before is None:
            return "not built yet"
        changed = [part for part in node.recipe | before.recipe if node.recipe.get(part) != before.recipe.get(part)]
        inputs = {f"input {name}": needed.name for name, needed in node.inputs.items()}
        causes = dict.fromkeys(inputs.get(part, part) for part in changed)
        return f"{', '.join(causes)} changed" if changed else "its files are missing or damaged"

    def forget_undeclared(self, task: Task) -> None:
        """Drop the records of tables, folds and variants that the task no longer has."""
        names = {*task.tables, *task.config.models, *(query.name for query in task.queries)}
        names |= {f"checks/{name}" for name in task.checks} | {f"unsampled_{name}" for name in task.sources}
        for section in list(self.sections):
            if section not in ("", PREDICTION, *task.config.variants):
                del self.sections[section]
                continue
            is_current = section == (task.variant or "")
            self.sections[section] = {
                label: record
                for label, record in self.sections[section].items()
                if record.name in names
                and all(
                    name in task.replays and (fold < task.replays[name].folds or not is_current)
                    for name, fold in zip(record.replays, record.folds, strict=True)
                )
            }

    def entries(self) -> set[str]:
        return {record.entry for records in self.sections.values() for record in records.values()}

    def save(self) -> None:
        sections = {
            section: {name: vars(record) for name, record in records.items()}
            for section, records in self.sections.items()
        }
        write_json(self._path, {"bound": self.bound[-20:], "parameters": self.parameters, "sections": sections})

    def shell_script(self, task: Task, store: Store, loaded: dict[str, Table]) -> str:
        """SQL that gives any DuckDB the task's parameters and macros, and a view of each built table."""
        views: dict[str, dict[tuple[int, ...], Table]] = defaultdict(dict)
        replays: dict[str, list[str]] = {}
        for record in self.sections[task.variant or ""].values():
            table = loaded.get(record.entry) or store.load(record.entry)
            if table and table.columns:
                name = ".".join(filter(None, ["_".join(record.replays), record.name]))
                views[name][tuple(record.folds)], replays[name] = table, record.replays
        # What the tables were built with, unless --set says otherwise.
        parameters = set_variables(task.config.parameters | {"fold": 0, "folds": 1})
        parameters += self.parameters.get(task.variant or "", "") + set_variables(task.overrides.get("parameters", {}))
        lines = ["set TimeZone = 'UTC';", parameters]
        for name, folds in sorted(views.items()):
            lines.append(create_view(name, _all_folds(folds, replays[name])))
        available = set(views)
        for macro in task.macros.values():
            calls = set(macro.uses.functions) & set(task.macros)
            if calls | set(macro.uses.tables) <= available:
                lines.append(f"{macro.text}\n;")
                available.add(macro.name)
        return "\n".join(lines) + "\n"


def _all_folds(folds: dict[tuple[int, ...], Table], replays: list[str]) -> str:
    if not replays:
        return folds[()].sql
    selects = []
    for outer in sorted({path[:-1] for path in folds}):
        table = stacked({path[-1]: folds[path] for path in sorted(folds) if path[:-1] == outer}, replays[-1])
        numbers = "".join(f', {fold} as "{name}_fold"' for name, fold in zip(replays, outer, strict=False))
        selects.append(f"select *{numbers} from ({table.sql})")
    return " union all by name ".join(selects)
