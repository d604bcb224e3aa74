"""The build folder. The engine touches only the names below, and only once it knows that they are its own."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from engine.errors import UsageError
from engine.files import read_json, shown, write_json

_OURS = (
    "cache",
    "model",
    "validation",
    "submission.csv",
    "predictions.csv",
    "reasons.csv",
    "report.html",
    "init.sql",
)


@dataclass(frozen=True)
class BuildFolder:
    path: Path

    @property
    def cache(self) -> Path:
        return self.path / "cache"

    @property
    def submission(self) -> Path:
        return self.path / "submission.csv"

    @property
    def _status_file(self) -> Path:
        return self.path / "engine-status.json"

    def status(self) -> dict[str, Any]:
        return read_json(self._status_file) or {}

    def claim(self, task: str, demo: bool, data: Path, sources: Iterable[str]) -> None:
        """Make the folder ours, unless that could cost anyone a file."""
        where = f"--out {shown(self.path)}"
        inputs = [(data / source).resolve() for source in sources]
        if self.path.resolve() == data.resolve() or any(map(self.path.resolve().is_relative_to, inputs)):
            raise UsageError(f"{where} lies in the data folder, among the inputs. Choose another.")
        if self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{where} is a file. Name a folder.")
        if not self._status_file.exists():
            taken = [name for name in _OURS if (self.path / name).exists() or (self.path / name).is_symlink()]
            if taken and not self._status_file.exists():  # a second build may have claimed it meanwhile
                raise UsageError(
                    f"{where} holds {taken[0]}, which the engine did not make. Move it, or choose another."
                )
            self.path.mkdir(parents=True, exist_ok=True)
            self._status_file.touch()
        status = self.status()
        if status.get("task", task) != task:
            raise UsageError(f"{where} holds a build of the task {status['task']}. Choose another folder.")
        if demo and status.get("demo") is False:
            raise UsageError(f"{where} holds a build on real data, which --demo would replace. Choose another folder.")
        self.cache.mkdir(exist_ok=True)

    def update(self, **changes: Any) -> None:
        status = self.status()
        if status | changes != status:
            write_json(self._status_file, status | changes)

    def own(self, name: str) -> None:
        """Take a name for a result, unless someone else has put a file there since the folder became ours."""
        if name not in self.status():
            if (self.path / name).exists():
                raise UsageError(f"{shown(self.path / name)} is a file which the engine did not make. Move it.")
            self.update(**{name: None})

    def discard(self, name: str) -> None:
        if name in self.status():
            (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def building(self) -> Iterator[None]:
        """Until the body ends well, the status says that submission.csv is not this build's."""
        self.own(self.submission.name)
        self.update(submission="out of date: the latest build did not finish")
        try:
            yield
        except BaseException as error:
            if self.submission.exists():
                error.add_note(f"{shown(self.submission)} is from an earlier build.")
            raise
        self.update(submission="current")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """While this lasts, other runs go on but remove no superseded table, so open views keep working."""
        with ExitStack() as held:
            with suppress(PermissionError):  # a folder that we cannot write to is still worth reading
                held.enter_context(FileLock(self.cache / f"reader-{os.getpid()}.lock"))
            yield

    def has_readers(self) -> bool:
        for path in self.cache.glob("reader-*.lock"):
            try:
                with FileLock(path, blocking=False):
                    path.unlink(missing_ok=True)
            except Timeout:
                return True
        return False
