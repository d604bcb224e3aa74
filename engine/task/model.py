"""A task as declared: its files read, and every name in them checked."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from engine.errors import TaskError, UsageError, suggest
from engine.files import digest, shown
from engine.task.config import Changes, Config, ConfigFile, ReplayConfig, read_config
from engine.task.declarations import Declaration, read_declarations
from engine.task.queries import ENGINE_MACROS, Macro, Query, read_macros, read_query
from engine.versions import engine_version

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the built-in tasks inside the package; a checkout has them beside it.
BUILT_IN = _PACKAGE / "builtin" if (_PACKAGE / "builtin").is_dir() else _PACKAGE.parent
VALIDATION = "validation"


@dataclass(frozen=True, eq=False)
class Replay:
    name: str
    queries: dict[str, Query]  # stand-ins, and the replay's own tables
    folds: int = 1
    parameters: dict[str, Any] = field(default_factory=dict)
    freeze: frozenset[str] = frozenset()  # `name`, or `inner_replay.name`: taken as if this replay were not there
    hides: str | None = None


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    root: Path
    toml: ConfigFile
    config: Config
    sources: dict[str, Declaration]
    macros: dict[str, Macro]
    steps: dict[str, Query]
    checks: dict[str, Query]
    replay_queries: dict[str, dict[str, Query]]
    variant: str | None = None
    overrides: Changes = field(default_factory=dict)  # what --set changed

    @cached_property
    def replays(self) -> dict[str, Replay]:
        replays = {}
        for name, queries in self.replay_queries.items():
            declared = self.config.replays.get(name, ReplayConfig())
            parameters = self.toml.parameters(declared.parameters, "replays", name)
            replays[name] = Replay(
                name, queries, declared.folds, parameters, frozenset(declared.freeze), declared.hides
            )
        return replays

    @cached_property
    def model_tables(self) -> dict[str, tuple[str, str]]:
        """Each table that a model yields: the model, and which of its outputs it is."""
        models = self.config.models
        return {f"{name}_{output}": (name, output) for name in models for output in models[name].outputs}

    @cached_property
    def tables(self) -> list[str]:
        return [*self.sources, *self.steps, *self.model_tables]

    @cached_property
    def queries(self) -> list[Query]:
        groups = (self.steps, self.checks, *self.replay_queries.values())
        return [query for group in groups for query in group.values()]

    @cached_property
    def digest(self) -> str:
        queries = [(query.name, query.digest, query.partition_by) for query in self.queries]
        sources = [(repr(declared.source), declared.header.values) for declared in self.sources.values()]
        return digest(repr(self.config), sources, queries, engine_version())

    def place(self, *path: object) -> str:
        """Where the TOML sets a value, which may be in the variant in use."""
        changed: Any = self.toml.raw.get("variants", {}).get(self.variant, {})
        for part in path:
            changed = changed.get(part) if isinstance(changed, dict) else None
        return self.toml.place(*path) if changed is None else self.toml.place("variants", self.variant, *path)

    def variant_changes(self, name: str | None) -> Changes:
        if name is None:
            return {}
        if name not in self.config.variants:
            raise UsageError(f'{self.name} has no variant "{name}". {suggest(name, self.config.variants)}')
        return self.config.variants[name].model_dump(exclude={"description"})

    def changed(self, changes: Sequence[Changes], variant: str | None = None) -> "Task":
        """The task as its TOML file and then `changes` declare it."""
        task = replace(self, config=self.toml.configure(changes, variant), variant=variant)
        _check_names(task)
        return task


def task_names(root: Path) -> list[str]:
    return sorted(path.stem for path in (root / "models").glob("*.toml"))


def find_task(name: str, folder: Path) -> Path:
    """The folder that holds the task: the user's own first, then the built-in ones."""
    for root in (folder, BUILT_IN):
        if name in task_names(root):
            return root
    known = {*task_names(folder), *task_names(BUILT_IN)}
    raise UsageError(f'There is no task "{name}" in {folder / "models"} or built in. {suggest(name, known)}')


def load_task(name: str, root: Path) -> Task:
    toml, folder = read_config(root / "models" / f"{name}.toml"), root / "sql" / name
    config = toml.configure()
    if not (folder / "sources.sql").is_file():
        raise TaskError(f"{shown(folder / 'sources.sql')} is missing. Declare each input there as a `create table`.")
    macros = read_macros(ENGINE_MACROS, *folder.glob("macros.sql"))
    groups: dict[tuple[str, ...], dict[str, Query]] = {(): {}, ("checks",): {}}
    for path in sorted(folder.rglob("*.sql")):
        parts = path.relative_to(folder).parts
        if parts in (("sources.sql",), ("macros.sql",)) or any(part.startswith(".") for part in parts):
            continue
        if parts[0] == "replays" and len(parts) < 3:
            raise TaskError(f"{shown(path)}: a replay's queries belong in a folder, replays/<name>/.")
        group = groups.setdefault(parts[: {"checks": 1, "replays": 2}.get(parts[0], 0)], {})
        query = read_query(path, macros)
        if "." in query.name:
            raise TaskError(f"{query.file}: a table's name cannot hold a dot. Rename the file.")
        if query.name in group:
            raise TaskError(f"{query.file}: {group[query.name].file} has the same name. Rename one.")
        group[query.name] = query
    replays = {parts[1].lower(): queries for parts, queries in groups.items() if len(parts) == 2}
    sources = read_declarations(folder / "sources.sql")
    task = Task(name, root, toml, config, sources, macros, groups[()], groups["checks",], replays)
    _check_names(task)
    for variant in config.variants:
        task.changed([task.variant_changes(variant)], variant)
    return task


def _check_names(task: Task) -> None:
    config = task.config
    taken = dict.fromkeys(task.sources, "a source")
    for name, place, what in (
        *((name, query.file, "a step") for name, query in task.steps.items()),
        *((name, task.toml.file, "a model") for name in config.models),
        *((name, task.toml.file, "a model's table") for name in task.model_tables),
    ):
        if name in taken or name != name.lower():
            problem = f"is both {what} and {taken[name]}" if name in taken else "must be in lower case"
            raise TaskError(f'{place}: "{name}" {problem}. Rename it.')
        taken[name] = what

    readable = {*task.tables}
    for replay in task.replays.values():
        if replay.name != VALIDATION:
            readable |= {f"{replay.name}.{name}" for name in (*task.tables, *replay.queries)}

    def require(name: str | None, known: Iterable[str], what: str, place: str | tuple[object, ...]) -> None:
        if name is not None and name not in known:
            hint = "Only the metric reads that replay." if name.startswith(f"{VALIDATION}.") else suggest(name, known)
            at = place if isinstance(place, str) else task.place(*place)
            raise TaskError(f'{at}: there is no {what} "{name}". {hint}')

    for own, queries in (({}, task.steps), ({}, task.checks), *((own, own) for own in task.replay_queries.values())):
        for query in queries.values():
            for table, place in query.tables.items():
                require(table, readable | set(own), "table", place)
            for variable, place in query.variables.items():
                require(variable, [*config.parameters, *(("fold", "folds") if own else ())], "parameter", place)
    for name, model in config.models.items():
        for option in ("train", "score", "recommend"):
            require(getattr(model, option, None), readable, "table", ("models", name, option))
    for name, declared in config.replays.items():
        require(name, task.replays, f"folder in sql/{task.name}/replays/ named", ("replays", name))
        require(declared.hides, task.sources, "source", ("replays", name, "hides"))
        for frozen in declared.freeze:
            require(frozen, taken, "model or step", ("replays", name, "freeze"))
    for name, substitute in config.tables.items():
        for table in (name, substitute):
            require(table, task.tables, "table", ("tables", name))
    require(config.output, task.tables, "output table", ("output",))
    if validation := config.validation:
        require(VALIDATION, task.replays, f"folder in sql/{task.name}/replays/ named", ("validation",))
        require("truth", task.replays[VALIDATION].queries, "validation query", ("validation",))
        for option in ("table", "candidates"):
            require(getattr(validation, option), task.tables, "table", ("validation", option))
        for baseline in validation.baselines:
            require(baseline, config.variants, "variant", ("validation", "baselines"))
