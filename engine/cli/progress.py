"""Progress on standard error: bars on a terminal, plain lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from engine.report.blocks import printable
from engine.run.scheduler import Event

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID


@contextmanager
def showing_progress() -> Iterator[Callable[[Event], None]]:
    if not sys.stderr.isatty():
        yield _log
        return
    bars = _Bars()
    try:
        yield bars.show
    finally:
        if bars.display:
            bars.display.stop()


def _log(event: Event) -> None:
    if event.kind in ("built", "note"):
        print(printable(f"{event.label}: {event.text}" if event.label else event.text), file=sys.stderr, flush=True)


class _Bars:
    """One bar for the run, and one for each table in the making."""

    def __init__(self) -> None:
        self.display: Progress | None = None
        self._bars: dict[str, TaskID] = {}
        self._planned = 0

    def show(self, event: Event) -> None:
        if event.kind == "note":
            _log(event)
            return
        display = self.display or self._start()
        if event.kind == "planned":
            self._planned += event.total
            display.update(self._bars[""], total=self._planned)
        elif event.kind == "working":
            if event.label not in self._bars:
                self._bars[event.label] = display.add_task(f"  {printable(event.label)}")
            display.update(self._bars[event.label], completed=event.done, total=event.total)
        else:
            if event.label in self._bars:
                display.remove_task(self._bars.pop(event.label))
            display.advance(self._bars[""])

    def _start(self) -> "Progress":
        from rich import progress
        from rich.console import Console

        name = progress.TextColumn("{task.description}", markup=False)
        columns = name, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
        self.display = progress.Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=5)
        self._bars[""] = self.display.add_task("tables", total=None)
        self.display.start()
        return self.display
