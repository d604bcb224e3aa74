"""Drive jobs in the order of the graph, and hand their units to whatever runs them."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from pathlib import Path
from queue import SimpleQueue
from typing import Literal, Protocol

import duckdb

from engine.run.jobs import Context, Job, build_source
from engine.run.memory import Governor
from engine.run.steps import build_check, build_step
from engine.run.store import SHARED_ENTRY, Store, entry_name
from engine.run.tables import Table, stacked
from engine.run.units import Outcome, Unit, explained, run_unit
from engine.task.graph import Node


@dataclass(frozen=True)
class Event:
    """News of a run, for whoever shows progress."""

    kind: Literal["planned", "working", "built", "note"]
    label: str = ""
    text: str = ""
    done: int = 0
    total: int = 0


Listener = Callable[[Event], None]


class Workers(Protocol):
    slots: int  # units that run at once
    shares_threads: bool  # a parallel unit may take every slot

    def submit(self, unit: Unit, threads: int) -> "Future[Outcome]": ...

    def close(self) -> None: ...


class LocalWorkers:
    shares_threads = True

    def __init__(self, governor: Governor) -> None:
        self.slots, self._governor = governor.limits.slots, governor
        self._pool = ThreadPoolExecutor(self.slots, "engine-unit")
        self._running: list[Future[Outcome]] = []

    def submit(self, unit: Unit, threads: int) -> "Future[Outcome]":
        future = self._pool.submit(run_unit, unit, self._governor, threads)
        self._running = [running for running in (*self._running, future) if not running.done()]
        return future

    def close(self) -> None:
        """Some library calls cannot be interrupted. Their units end by themselves, and can publish nothing partial."""
        self._pool.shutdown(wait=False, cancel_futures=True)
        wait(self._running, timeout=0.5)


@dataclass
class _Round:
    job: Job
    outcomes: dict[int, Outcome] = field(default_factory=dict)
    size: int = 0


class Scheduler:
    """Builds `stale`, which is in dependency order, and adds each table to `tables` as soon as it is stored."""

    def __init__(
        self,
        stale: list[Node],
        tables: dict[Node, Table],
        context: Context,
        store: Store,
        workers: Workers,
        listener: Listener,
    ) -> None:
        self._tables, self._context, self._store = tables, context, store
        self._workers, self._listener = workers, listener
        self._readers: dict[Node, list[Node]] = defaultdict(list)
        self._missing: Counter[Node] = Counter()
        for node in stale:
            for needed in dict.fromkeys(node.inputs.values()):
                if needed not in tables:
                    self._readers[needed].append(node)
                    self._missing[node] += 1
        # Checks go first, to fail early; then whatever has the longest chain of work waiting behind it.
        self._urgency: dict[Node, int] = {}
        for node in reversed(stale):
            behind = max((self._urgency[reader] % 1000 for reader in self._readers[node]), default=0)
            self._urgency[node] = 1000 if node.kind == "check" else behind + 1
        self._startable = [node for node in stale if not self._missing[node]]
        self._rounds: dict[Node, _Round] = {}
        self._ready: list[tuple[bool, int, int, Node, Unit]] = []
        self._askers: dict[Path, list[tuple[Node, int]]] = defaultdict(list)  # who waits for each unfinished unit
        self._running: dict[Future[Outcome], tuple[Path, int]] = {}
        self._paid: set[Path] = set()
        self._finished: SimpleQueue[Future[Outcome]] = SimpleQueue()
        self._arrival = itertools.count()

    def run(self) -> None:
        while self._startable or self._ready or self._running:
            while self._startable:
                self._start(self._startable.pop(0))
                if self._ready and not self._ready[0][0]:  # workers need not wait while the rest is planned
                    self._dispatch()
            self._dispatch()
            if self._running:
                self._collect(self._finished.get())

    def _start(self, node: Node) -> None:
        inputs = {name: self._tables[needed] for name, needed in node.inputs.items()}
        if node.kind == "stack":
            self._finish(node, stack_of(node, self._tables))
            return
        if node.model:
            from engine.run.models import build_apply, build_fit  # the learners' libraries are slow to import

            build = build_fit if node.kind == "fit" else build_apply
        else:
            build = {"source": build_source, "step": build_step, "check": build_check}[node.kind]
        self._rounds[node] = _Round(build(node, inputs, self._context))
        self._advance(node)

    def _advance(self, node: Node) -> None:
        current, place = self._rounds[node], _place(node)
        try:
            outcomes = [current.outcomes[index] for index in range(current.size)]
            units = current.job.send(outcomes) if outcomes else next(current.job)
        except StopIteration as finish:
            self._store.save(entry_name(node), finish.value)
            self._finish(node, finish.value)
            return
        except duckdb.Error as error:
            raise explained(error, place) from None
        self._rounds[node] = _Round(current.job, size=len(units))
        watched = tuple(part for needed in node.inputs.values() for part in self._tables[needed].parts if part.external)
        for index, unit in enumerate(units):
            folder = self._store.folder / (SHARED_ENTRY if unit.shared else entry_name(node)) / unit.name
            self._askers[folder].append((node, index))
            if len(self._askers[folder]) > 1:
                continue
            placed = replace(unit, folder=folder, place=place, watched=unit.watched + watched)
            waits = unit.parallel and self._workers.shares_threads and self._workers.slots > 1
            heapq.heappush(self._ready, (waits, -self._urgency[node], next(self._arrival), node, placed))

    def _dispatch(self) -> None:
        """Single-threaded units run side by side. One that can use every thread waits until it has them all."""
        while self._ready:
            takes_all = self._ready[0][0]
            threads = self._workers.slots if takes_all else 1
            busy = sum(taken for _, taken in self._running.values())
            if busy + threads > self._workers.slots:
                return
            *_, node, unit = heapq.heappop(self._ready)
            future = self._workers.submit(unit, threads)
            self._running[future] = unit.folder, threads
            future.add_done_callback(self._finished.put)
            self._report(node)

    def _collect(self, future: "Future[Outcome]") -> None:
        folder, _ = self._running.pop(future)
        outcome = future.result()
        if folder in self._paid:  # its time counts once
            outcome = replace(outcome, seconds=0)
        self._paid.add(folder)
        for node, index in self._askers.pop(folder):
            current = self._rounds[node]
            current.outcomes[index], outcome = outcome, replace(outcome, seconds=0)
            self._report(node)
            if len(current.outcomes) == current.size:
                self._advance(node)

    def _report(self, node: Node) -> None:
        current = self._rounds[node]
        self._listener(Event("working", node.label, done=len(current.outcomes), total=current.size))

    def _finish(self, node: Node, table: Table) -> None:
        self._tables[node] = table
        if node.kind != "stack":
            rows = f"{table.rows:,} rows, " if table.columns else ""
            self._listener(Event("built", node.label, f"{rows}{table.seconds:.1f} s"))
        for reader in self._readers[node]:
            self._missing[reader] -= 1
            if not self._missing[reader]:
                self._startable.append(reader)


def stack_of(node: Node, tables: dict[Node, Table]) -> Table:
    return stacked({int(fold): tables[needed] for fold, needed in node.inputs.items()}, node.name.partition(".")[0])


def _place(node: Node) -> str:
    if node.query:
        return node.query.file + (f" (as {node.label})" if node.scope else "")
    return f"{'source' if node.source else 'model'} {node.label}"
