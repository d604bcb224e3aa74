"""Keep a process inside its budget: share the memory out between units, and stop them when it runs short."""

import ctypes
import os
import re
import shutil
import sys
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import duckdb
import psutil

from engine.database import Database
from engine.errors import BudgetError, UsageError
from engine.workspace import Workspace

MB = 10**6
LIBRARIES = 190 * MB  # Python, DuckDB, ibis, Arrow and a learner, loaded and idle
SMALLEST_SHARE = 110 * MB
ALARM = 0.92  # of the budget; the rest covers what a query allocates before it notices the interrupt
DATABASE_SHARE = 0.65  # DuckDB overshoots its own limit by about half
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "t": 10**12, "ki": 2**10, "mi": 2**20, "gi": 2**30, "ti": 2**40}


class OutOfRoom(Exception):
    """The work was stopped because memory ran short."""


class Cancelled(Exception):
    """The work was stopped because the run is over."""


def parse_size(size: str | int) -> int:
    found = re.fullmatch(r"(\d+(?:\.\d+)?)\s*([kmgt]i?)?b?", str(size).strip().lower())
    if not found:
        raise UsageError(f'--memory is "{size}", which is not a size. Write it like 512MB or 2GB.')
    return int(float(found[1]) * _UNITS[found[2] or ""])


def format_size(size: float) -> str:
    return f"{size / 10**9:.1f}GB".replace(".0GB", "GB") if size >= 10**9 else f"{size / MB:.0f}MB"


def default_budget() -> int:
    """Half of what the machine, or the container, has."""
    limits = [psutil.virtual_memory().total]
    for file in ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"):
        with suppress(OSError, ValueError):
            limits.append(int(Path(file).read_text()))
    return min(limits) // 2


def default_threads() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def budget_for(need: int) -> str:
    """A round budget that leaves `need` bytes for work."""
    return format_size(-(-(need + LIBRARIES) / ALARM // (100 * MB)) * 100 * MB)


@dataclass(frozen=True)
class Limits:
    """What one process may use during one run."""

    budget: int
    threads: int
    scratch: Path

    def __post_init__(self) -> None:
        if self.room < SMALLEST_SHARE:
            least = budget_for(SMALLEST_SHARE)
            raise UsageError(f"--memory {format_size(self.budget)} is too little for any work. Give at least {least}.")

    @property
    def room(self) -> int:
        return int(self.budget * ALARM) - LIBRARIES

    @property
    def slots(self) -> int:
        """How many units run side by side."""
        return min(self.threads, self.room // SMALLEST_SHARE)

    @property
    def share(self) -> int:
        return self.room // self.slots

    def require(self, need: int, what: str, mend: str) -> None:
        if need > self.room:
            raise BudgetError(
                f"{what} does not fit in --memory {format_size(self.budget)}."
                f" Run with --memory {budget_for(need)}, or {mend}."
            )


@dataclass(eq=False)
class _Loan:
    size: int
    database: Database | None = None
    stopped: bool = False


class Governor:
    """Lends memory and databases to the units of one process, and watches what the process really holds."""

    def __init__(self, limits: Limits, owns_process: bool = False) -> None:
        self.limits = limits
        self._process = psutil.Process()
        self._host = 0
        if not owns_process:  # a notebook's own data is not ours to count
            self._host = max(0, self.resident() - LIBRARIES)
        self.peak = self.resident()
        self._changed = threading.Condition()
        self._loans: list[_Loan] = []
        self._waiting: list[_Loan] = []
        self._idle: list[Database] = []
        self._closed = threading.Event()
        threading.Thread(target=self._watch, name="engine-watchdog", daemon=True).start()

    def resident(self) -> int:
        return self._process.memory_info().rss - self._host

    @contextmanager
    def lend(self, size: int, threads: int = 1, database_memory: int | None = None) -> Iterator[Workspace]:
        """Wait until `size` bytes are free. What is made in the database is gone afterwards."""
        loan = _Loan(min(size, self.limits.room))
        scratch = self.limits.scratch / uuid.uuid4().hex
        self._admit(loan)
        reusable = False
        try:
            scratch.mkdir(parents=True)
            memory = database_memory or int(loan.size * DATABASE_SHARE)
            if loan.size == self.limits.room:  # it runs alone, so what the process holds now is not its to use
                memory = min(memory, max(memory // 2, int(0.8 * (ALARM * self.limits.budget - self.resident()))))
            database = self._database(loan, memory, threads)
            database.run("begin")
            yield Workspace(database, scratch, threads, lambda: self._check(loan))
            with self._changed:
                loan.database = None  # out of the watchdog's reach, for the work is done
            database.run("rollback")
            loan.database, reusable = database, not loan.stopped
        except Exception as error:
            self._check(loan)
            is_streamed = isinstance(error, OSError) and "Out of Memory Error" in str(error)  # passed on by Arrow
            if is_streamed or isinstance(error, MemoryError | duckdb.OutOfMemoryException):
                raise OutOfRoom from error
            raise
        finally:
            self._release(loan, reusable)
            shutil.rmtree(scratch, ignore_errors=True)

    def close(self) -> None:
        """Stop all work. The watchdog goes on interrupting until the last unit has given up."""
        with self._changed:
            self._closed.set()
            self._close_idle()
            self._changed.notify_all()

    def _check(self, loan: _Loan) -> None:
        if self._closed.is_set():
            raise Cancelled
        if loan.stopped:
            raise OutOfRoom

    def _admit(self, loan: _Loan) -> None:
        def has_turn() -> bool:  # first come, first served, or small units would starve a large one
            return self._waiting[0] is loan and loan.size + sum(held.size for held in self._loans) <= self.limits.room

        with self._changed:
            self._waiting.append(loan)
            try:
                self._changed.wait_for(lambda: self._closed.is_set() or has_turn())
            finally:
                self._waiting.remove(loan)
                self._changed.notify_all()
            self._check(loan)
            if not self._loans and self.resident() > LIBRARIES + self.limits.room - loan.size * DATABASE_SHARE:
                self._close_idle()
            self._loans.append(loan)

    def _database(self, loan: _Loan, memory: int, threads: int) -> Database:
        with self._changed:
            database = self._idle.pop() if self._idle else None
        if database is None:
            database = Database(memory, threads, self.limits.scratch / f"spill-{uuid.uuid4().hex}")
        elif (database.memory, database.threads) != (memory, threads):
            database.resize(memory, threads)
        loan.database = database
        return database

    def _release(self, loan: _Loan, reusable: bool) -> None:
        with self._changed:
            database, loan.database = loan.database, None
            others = sum(held.size for held in self._loans if held is not loan)
        # Only closing a database gives its memory back for certain, but opening one takes time.
        if database and not (reusable and self.resident() < LIBRARIES + others / 2 + self.limits.share / 3):
            database.close()
            database = None
            _trim()
        with self._changed:
            self._idle += [database] if database else []
            self._loans.remove(loan)
            self._changed.notify_all()

    def _close_idle(self) -> None:
        while self._idle:
            self._idle.pop().close()
        _trim()

    def _watch(self) -> None:
        pause = threading.Event()
        while not self._closed.is_set() or self._loans:
            resident = self.resident()
            self.peak = max(self.peak, resident)
            alarmed = resident > ALARM * self.limits.budget
            with self._changed:
                for loan in self._loans:
                    loan.stopped |= alarmed or self._closed.is_set()
                    if loan.stopped and loan.database:
                        loan.database.interrupt()
            pause.wait(0.003 if resident > 0.6 * self.limits.budget else 0.02)


def _trim() -> None:
    """Hand the allocators' free pages back to the system."""
    if arrow := sys.modules.get("pyarrow"):
        with suppress(AttributeError):  # another thread is still importing it
            arrow.default_memory_pool().release_unused()
    if sys.platform == "linux":
        with suppress(AttributeError):  # only glibc has it
            ctypes.CDLL(None).malloc_trim(0)
