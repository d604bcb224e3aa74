"""One run against one build folder: it holds the lock, the budget and the workers."""

import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import duckdb
from filelock import FileLock, Timeout

from engine.database import Database
from engine.errors import BudgetError
from engine.files import shown, write_text
from engine.run.binding import Binder
from engine.run.catalog import PREDICTION, Catalog
from engine.run.folder import BuildFolder
from engine.run.inputs import Inputs
from engine.run.jobs import Context
from engine.run.memory import Governor, Limits, OutOfRoom, budget_for, format_size
from engine.run.scheduler import Event, Listener, LocalWorkers, Scheduler, Workers, stack_of
from engine.run.store import Store, entry_name, remove_entries
from engine.run.tables import Table, set_variables
from engine.run.units import explained, require_unchanged
from engine.task.graph import Graph, Node, ancestors
from engine.task.model import Task
from engine.workspace import Workspace

_PLANNING_MEMORY = 100 * 10**6
_SAVE_EVERY = 5  # seconds


@dataclass(frozen=True)
class Settings:
    data: Path
    out: Path
    memory: int
    threads: int
    demo: bool = False
    sample: float | None = None
    scheduler: str | None = None
    listener: Listener = lambda event: None


class Session:
    """Use it in a `with` block to build. Without one it can only look, and takes no lock."""

    def __init__(self, task: Task, settings: Settings, tidy: bool = True) -> None:
        """With `tidy`, a run that ends well updates the catalog and removes superseded tables."""
        self.task, self.settings, self.folder, self._tidy = task, settings, BuildFolder(settings.out), tidy
        self.limits = Limits(settings.memory, settings.threads, self.folder.cache / "scratch")
        self.inputs = Inputs(settings.data, self.folder.cache / "inputs.json")
        self.binder = Binder(lambda: self._planner, self.inputs.paths)
        self.store = Store(self.folder.cache)
        self.tables: dict[Node, Table] = {}
        self.built: list[Node] = []  # by this run, as opposed to found in the cache
        self.warnings: list[str] = []
        self.started = time.perf_counter()
        self._next_save = self.started + _SAVE_EVERY
        self._known: dict[tuple[str, str], Node] = {}
        self._graphs: list[tuple[str, Graph]] = []
        self._cleanup = ExitStack()

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self.folder.cache)

    def __enter__(self) -> Self:
        self.folder.claim(self.task.name, self.settings.demo, self.settings.data, self.task.sources)
        with ExitStack() as cleanup:
            lock = FileLock(self.folder.cache / "lock")
            try:
                cleanup.enter_context(lock.acquire(blocking=False))
            except Timeout:
                self.settings.listener(Event("note", text=f"Waiting for another run in {shown(self.folder.path)}."))
                cleanup.enter_context(lock.acquire())
            self.folder.update(task=self.task.name, demo=self.settings.demo)
            shutil.rmtree(self.limits.scratch, ignore_errors=True)  # what a killed run left
            cleanup.callback(shutil.rmtree, self.limits.scratch, ignore_errors=True)
            self.governor = Governor(self.limits)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        with self._cleanup:
            self.governor.close()
            if error is None:
                self._save_catalog(finished=self._tidy)
            else:
                with suppress(OSError):  # the first error is the one to report
                    self._save_catalog(finished=False)

    def graph(self, task: Task | None = None, given: Mapping[str, Node] | None = None, keep: bool = True) -> Graph:
        """A graph over the real inputs. With `keep`, its tables stay in the cache and show in the shell."""
        task = task or self.task
        graph = Graph(task, self.inputs.identify, given, self.settings.sample, self._known)
        if keep:
            self._graphs.append((task.variant or "" if given is None else PREDICTION, graph))
        return graph

    def check_task(self) -> None:
        """Type-check every query, unless the task has passed as it stands."""
        if self.task.digest not in self.catalog.bound:
            self.binder.bind_task(self.task)
            self.catalog.bound.append(self.task.digest)

    def find_stale(self, nodes: Iterable[Node]) -> list[Node]:
        """Load what the cache has of the nodes and their ancestors, and list the rest in building order."""
        stale = []
        for node in ancestors(nodes):
            if node in self.tables:
                continue
            if node.kind == "stack":
                is_whole = all(needed in self.tables for needed in node.inputs.values())
                table = stack_of(node, self.tables) if is_whole else None
            else:
                table = node.given or self.store.load(entry_name(node))
            if table and node.source:  # files that are read in place may have been copied from elsewhere
                current = {part.path for part in self.inputs.files(node.source)}
                table = table if all(part.path in current for part in table.parts if part.external) else None
            if table:
                self.tables[node] = table
            else:
                stale.append(node)
        return stale

    def build(self, nodes: Iterable[Node], task: Task | None = None) -> None:
        """Make sure that `tables` holds the nodes and all that they need."""
        if stale := self.find_stale(nodes):
            self.binder.bind(task or self.task, stale)
            workers, listener = self._workers, self.settings.listener
            listener(Event("planned", total=sum(node.kind != "stack" for node in stale)))
            context = Context(self.binder, self.inputs, self.limits, workers.slots, lambda: self._planner, self._warn)
            try:
                Scheduler(stale, self.tables, context, self.store, workers, self._report).run()
            finally:
                self.built += [node for node in stale if node in self.tables]
        require_unchanged(self.inputs.seen)

    @contextmanager
    def workspace(self, purpose: str) -> Iterator[Workspace]:
        """The whole budget, for work on finished tables. One thread, so that float sums repeat."""
        try:
            with self.governor.lend(self.limits.room) as workspace:
                yield workspace
        except OutOfRoom:
            budget = self.limits.budget
            raise BudgetError(
                f"{purpose} does not fit in --memory {format_size(budget)}. Try --memory {budget_for(2 * budget)}."
            ) from None
        except duckdb.Error as error:
            raise explained(error, purpose) from None

    def _report(self, event: Event) -> None:
        self.settings.listener(event)
        if event.kind == "built" and time.perf_counter() > self._next_save:  # for a shell opened during a long run
            self._save_catalog(finished=False)
            self._next_save = time.perf_counter() + _SAVE_EVERY

    def _warn(self, node: Node, text: str) -> None:
        warning = f"{node.query.file if node.query else node.name}: {text}"
        if warning not in self.warnings:
            self.warnings.append(warning)
            self.settings.listener(Event("note", text=warning))

    @cached_property
    def _planner(self) -> Database:
        return self._cleanup.enter_context(Database(_PLANNING_MEMORY, 1, self.limits.scratch / "planning"))

    @cached_property
    def _workers(self) -> Workers:
        workers: Workers
        if self.settings.scheduler:
            from engine.run.cluster import ClusterWorkers

            workers = ClusterWorkers(self.settings.scheduler, self.limits, self.inputs.seen)
        else:
            workers = LocalWorkers(self.governor)
        self._cleanup.callback(workers.close)
        return workers

    def _save_catalog(self, finished: bool) -> None:
        for section, graph in self._graphs:
            for (scope, name), node in graph.resolved.items():
                if node in self.tables and not node.given:
                    self.catalog.record(section, scope, name, node)
            self.catalog.parameters[section] = set_variables(graph.task.config.parameters)
        if finished:
            self.catalog.forget_undeclared(self.task)
        self.catalog.save()
        self.inputs.remember()
        loaded = {entry_name(node): table for node, table in self.tables.items()}
        write_text(self.folder.path / "init.sql", self.catalog.shell_script(self.task, self.store, loaded))
        if finished and not self.folder.has_readers():
            remove_entries(self.store.folder, self.catalog.entries())
