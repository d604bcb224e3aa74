"""`engine init`: write a task that runs at once, from the user's files or from a built-in task."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.database import Database
from engine.errors import UsageError, suggest
from engine.files import shown
from engine.project import PathLike, open_task
from engine.report.blocks import Block
from engine.results import Result
from engine.run.memory import default_budget, default_threads, parse_size
from engine.starters import flat, over_time, recommend
from engine.starters.inputs import find_inputs, read_input
from engine.starters.rendering import render
from engine.starters.roles import Request
from engine.starters.writing import Files, creating, require_absent
from engine.task.model import BUILT_IN, task_names

_KINDS = {"time": over_time, "recommend": recommend, "flat": flat}


@dataclass(frozen=True, repr=False)
class Started(Result):
    task: str
    choices: dict[str, str]  # what was asked for or inferred, by the option that sets it
    notes: tuple[str, ...]
    files: tuple[Path, ...]
    commands: tuple[str, ...]  # what to run next

    def blocks(self) -> list[Block]:
        choices = [f"{option:<10} {value}" for option, value in self.choices.items()]
        files = ["Wrote:", *(f"  {shown(path)}" for path in self.files)]
        parts = (choices, self.notes, files, ["Next:", *(f"  {command}" for command in self.commands)])
        return ["\n\n".join("\n".join(part) for part in parts if part)]


def init_task(
    name: str,
    files: Sequence[PathLike] | PathLike = (),
    *,
    kind: str | None = None,
    copy: str | None = None,
    folder: PathLike = ".",
    data: PathLike | None = None,
    memory: str | int | None = None,
    threads: int | None = None,
    **options: str | int | None,
) -> Started:
    """Write the task `name` into `folder`. Nothing is overwritten, and nothing is left behind on failure.

    `kind` is "time", "recommend" or "flat"; or `copy` names a built-in task. `options` are those of the command line:
    entity, time, known_at, horizon, item, label, key, objective, static, date_order and encoding.
    """
    folder, given = Path(folder).absolute(), {key: str(value) for key, value in options.items() if value is not None}
    paths = [Path(file).absolute() for file in ([files] if isinstance(files, str | Path) else files)]
    _check_call(name, kind, copy, given)
    if paths and data is not None:
        raise UsageError("The files and --data both say where the inputs are. Give one of them.")
    require_absent([folder / "models" / f"{name}.toml", folder / "sql" / name])
    home, request = folder / "data" / name, Request(given)
    inputs = find_inputs(paths, Path(data).absolute() if data else home, home) if kind or paths or data else {}
    written: Files = {target: origin for entry in inputs.values() for target, origin in entry.copies(home).items()}
    require_absent(written)
    request.notes += [entry.renaming for entry in inputs.values() if entry.renaming]

    if kind:
        budget = default_budget() if memory is None else parse_size(memory)
        with (
            TemporaryDirectory() as scratch,
            Database(budget // 2, threads or default_threads(), Path(scratch) / "spill") as database,
        ):
            tables = [read_input(database, entry, given, Path(scratch)) for entry in inputs.values()]
            request.notes += [note for table in tables for note in table.numbers_read_as_text()]
            texts = render(name, kind, _KINDS[kind].draft(request, tables))
        written = {folder / path: text for path, text in texts.items()} | written
    elif copy:
        written = _built_in_files(copy, name, folder) | written

    demo = bool(copy) and not inputs
    with creating(written):
        open_task(name, folder=folder, demo=demo).plan()  # type-checks the task, and writes nothing
    commands = [f"engine {verb} --task {name}{' --demo' * demo}" for verb in ("validate", "build")]
    return Started(name, request.choices, tuple(request.notes), tuple(written), tuple(commands))


def _check_call(name: str, kind: str | None, copy: str | None, options: dict[str, str]) -> None:
    if not re.fullmatch(r"\w[\w-]*", name):
        raise UsageError(f'--task "{name}" cannot name a folder. Use letters, digits, _ and -.')
    if (kind is None) == (copy is None):
        raise UsageError(f"Give either --kind ({', '.join(_KINDS)}) or --from ({', '.join(task_names(BUILT_IN))}).")
    if kind is not None and kind not in _KINDS:
        raise UsageError(f'There is no kind "{kind}". {suggest(kind, _KINDS)}')
    if copy is not None and copy not in task_names(BUILT_IN):
        raise UsageError(f'There is no built-in task "{copy}". {suggest(copy, task_names(BUILT_IN))}')
    for option in options:
        if not kind or option not in (*_KINDS[kind].OPTIONS, "date_order", "encoding"):
            way = f"--kind {kind}" if kind else "--from"
            raise UsageError(f"--{option.replace('_', '-')} does not apply to {way}. Leave it out.")
    if options.get("date_order", "day first") not in ("day first", "month first"):
        raise UsageError(f'--date-order is "{options["date_order"]}". Give "day first" or "month first".')


def _built_in_files(built_in: str, name: str, folder: Path) -> Files:
    files: Files = {folder / "models" / f"{name}.toml": BUILT_IN / "models" / f"{built_in}.toml"}
    for top, pattern in (("sql", "**/*.sql"), ("data", "demo/*")):
        origin = BUILT_IN / top / built_in
        files |= {folder / top / name / path.relative_to(origin): path for path in sorted(origin.glob(pattern))}
    return files
