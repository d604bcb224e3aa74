"""The build folder. The engine touches only the names below, and only once it knows that they are its own."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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

    @contextmanager
    def building(self) -> Iterator[None]:
        """Until the body ends well, the status says that submission.csv is not this build's."""
        self.update(submission="out of date: the latest build did not finish")
        try:
            yield
        except BaseException as error:
            if self.submission.exists():
                error.add_note(f"{shown(self.submission)} is from an earlier build.")
            raise
        self.update(submission="current")
