"""A unit reads parquet and writes files into a folder, which appears whole or not at all.

Units share nothing else, so the same `run_unit` serves a local thread and a cluster's worker.
"""

import errno
import shutil
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb

from engine.database import ROW_GROUP_ROWS
from engine.errors import BudgetError, DataError, EngineError
from engine.files import read_json, shown, write_json
from engine.run.memory import DATABASE_SHARE, Governor, OutOfRoom, budget_for, format_size
from engine.run.tables import Part
from engine.workspace import Workspace

# Writes into the folder, and returns each file with its rows. A file outside the folder is read in place.
Work = Callable[[Workspace, Path], dict[Path, int]]
_MANIFEST = "unit.json"
_SPLITS_BEFORE_ALONE = 1


@dataclass(frozen=True)
class Unit:
    name: str  # the same name means the same result, which is how a build resumes
    work: Work
    need: int = 0  # bytes that it holds outside DuckDB
    parallel: bool = False  # gains from several threads
    input_bytes: int = 0
    mend: str = "make the step smaller"
    shared: bool = False  # other nodes may ask for it too; it is kept until the run ends well
    # The scheduler fills these in.
    folder: Path = field(default_factory=Path)
    place: str = ""
    watched: tuple[Part, ...] = ()  # users' files, which may change under us


@dataclass(frozen=True)
class Outcome:
    parts: tuple[Part, ...]
    seconds: float
    notes: tuple[str, ...]


def stored_outcome(outcome: Outcome | Any, folder: Path) -> dict[str, Any]:
    parts = [part.stored(folder) for part in outcome.parts]
    return {"parts": parts, "seconds": outcome.seconds, "notes": list(outcome.notes)}


def restored_outcome(stored: dict[str, Any] | None, folder: Path) -> Outcome | None:
    """None when anything is missing or damaged."""
    if stored is None:
        return None
    parts = tuple(Part.restored(part, folder) for part in stored["parts"])
    return Outcome(parts, stored["seconds"], tuple(stored["notes"])) if all(map(Part.intact, parts)) else None


def finished(unit: Unit) -> Outcome | None:
    return restored_outcome(read_json(unit.folder / _MANIFEST), unit.folder)


def run_unit(unit: Unit, governor: Governor, threads: int = 1) -> Outcome:
    if outcome := finished(unit):
        return outcome
    draft = governor.limits.scratch / uuid.uuid4().hex
    try:
        try:
            outcome = _attempt(unit, governor, threads, draft)
        finally:
            require_unchanged(unit.watched)  # a changed input explains any error, and spoils any result
        write_json(draft / _MANIFEST, stored_outcome(outcome, draft))
        unit.folder.parent.mkdir(parents=True, exist_ok=True)
        if done := finished(unit):  # a cluster may run a unit twice
            return done
        shutil.rmtree(unit.folder, ignore_errors=True)
        draft.rename(unit.folder)
    except (duckdb.Error, OSError) as error:
        raise explained(error, unit.place) from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return replace(outcome, parts=tuple(Part.restored(part.stored(draft), unit.folder) for part in outcome.parts))


def require_unchanged(parts: Sequence[Part]) -> None:
    for part in parts:
        if not part.intact():
            raise DataError(f"{shown(part.path)} changed during the run. Run again once it is complete.")


def explained(error: Exception, place: str) -> EngineError:
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error):
        return EngineError(f"{place}: the disk is full. Free some space and run again; finished work is kept.")
    return EngineError(f"{place}: " + "\n".join(str(error).partition("\nLINE ")[0].strip().splitlines()[:4]))


def _attempt(unit: Unit, governor: Governor, threads: int, draft: Path) -> Outcome:
    """Run the work. When memory runs short: slice it finer, then run it alone, then make DuckDB spill sooner."""
    limits = governor.limits
    pending, squeeze = [(unit.work, 0)], 0
    parts: list[Part] = []
    notes: list[str] = []
    seconds = 0.0
    while pending:
        work, splits = pending.pop(0)
        size = limits.room if squeeze else min(limits.room, max(limits.share * threads, unit.need + limits.share // 3))
        database_memory = int(max(size - unit.need, limits.share / 3) * DATABASE_SHARE / max(1, squeeze))
        folder = draft / f"{len(parts)}"
        folder.mkdir(parents=True)
        try:
            with governor.lend(size, 1 if squeeze else threads, database_memory) as workspace:
                workspace.database.longest_group = ROW_GROUP_ROWS // 8**squeeze  # long texts make row groups huge
                started = time.perf_counter()
                written = work(workspace, folder)
            parts += [Part.of(path, rows, not path.is_relative_to(folder)) for path, rows in written.items()]
            notes += workspace.notes
            seconds += time.perf_counter() - started
        except OutOfRoom:
            shutil.rmtree(folder)
            finer = _split(work, governor) if splits < _SPLITS_BEFORE_ALONE or squeeze else []
            if not finer and squeeze == 2:
                raise _too_large(unit, limits.budget) from None
            squeeze += not finer
            pending[:0] = [(piece, splits + 1) for piece in finer] or [(work, splits)]
    return Outcome(tuple(parts), seconds, tuple(notes))


def _too_large(unit: Unit, budget: int) -> BudgetError:
    least = 2 * max(budget, unit.need)
    likely, ample = budget_for(least), budget_for(max(least, 12 * unit.input_bytes))
    advice = f"Try --memory {likely}" + (f" (by the size of its inputs, at most {ample})" if ample != likely else "")
    return BudgetError(f"{unit.place} does not fit in --memory {format_size(budget)}. {advice}, or {unit.mend}.")


def _split(work: Work, governor: Governor) -> list[Work]:
    if not hasattr(work, "split"):
        return []
    with governor.lend(governor.limits.room) as workspace:
        return work.split(workspace.database)
