"""Run units on Dask workers that share the data and build folders. Dask does the scheduling, transport and retries."""

import logging
import threading
import uuid
from collections import Counter
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from engine.errors import EngineError, UsageError
from engine.run.memory import Governor, Limits
from engine.run.tables import Part
from engine.run.units import Outcome, Unit, run_unit
from engine.versions import engine_version

_PATIENCE = 3  # seconds


class ClusterWorkers:
    shares_threads = False

    def __init__(self, address: str, limits: Limits, inputs: list[Part]) -> None:
        try:
            import distributed
        except ImportError:
            raise UsageError("--scheduler needs Dask. Install the engine with its cluster extra.") from None
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we say what went wrong, in fewer words
        self._address, self._limits, self._run = address, limits, uuid.uuid4().hex
        try:
            self._client = distributed.Client(address, timeout=_PATIENCE, set_as_default=False)
        except (OSError, ValueError, RuntimeError):
            mend = "Start one with `dask scheduler`, or leave out --scheduler."
            raise EngineError(f"No Dask scheduler answers at {address}. {mend}") from None
        try:
            self.slots = self._count_slots(inputs)
        except BaseException:
            self._client.close()
            raise
        self._executor = self._client.get_executor(pure=False)

    def submit(self, unit: Unit, threads: int) -> "Future[Outcome]":
        outcome: Future[Outcome] = Future()

        def relay(remote: "Future[Outcome]") -> None:
            try:
                outcome.set_result(remote.result())
            except BaseException as error:
                outcome.set_exception(self._explained(error, unit))

        try:
            self._executor.submit(_run_on_worker, unit, self._limits, self._run, engine_version()).add_done_callback(
                relay
            )
        except Exception as error:
            raise self._explained(error, unit) from None
        return outcome

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, CancelledError):
                self._client.run(_end_run, self._run, on_error="ignore")
        with suppress(OSError, TimeoutError):
            self._client.close(timeout=1)

    def _explained(self, error: BaseException, unit: Unit) -> BaseException:
        from distributed import KilledWorker

        mend = "Finished work is kept, and the next run goes on from there."
        if isinstance(error, KilledWorker):
            return EngineError(f"{unit.place}: every worker that took this on died. See the workers' logs. {mend}")
        if isinstance(error, CancelledError) or self._client.status != "running":
            return EngineError(f"The Dask scheduler at {self._address} is gone. {mend}")
        return error

    def _count_slots(self, inputs: list[Part]) -> int:
        """How many units the workers can run at once, provided that every one of them can do the work."""

        def examine(token: str, sizes: dict[str, int], version: str) -> str | None:
            # Defined here so that it travels by value: the worker may not have the engine at all.
            try:
                from engine.versions import engine_version
            except ImportError:
                return "does not have the engine installed"
            if engine_version() != version:
                return "has another version of the engine or its libraries. Install the same on every machine"
            for path, size in sizes.items():
                if not Path(path).is_file() or Path(path).stat().st_size != size:
                    return f"cannot see {path}. Share the data folder at the same path on every machine"
            try:
                with Path(token).open("r+"):
                    return None
            except OSError:
                return f"cannot write to {Path(token).parents[2]}. Share that folder at the same path on every machine"

        try:
            self._client.wait_for_workers(1, timeout=_PATIENCE)
        except TimeoutError:
            raise EngineError(f"The scheduler has no workers. Start some with `dask worker {self._address}`.") from None
        token = self._limits.scratch / self._run
        token.parent.mkdir(parents=True, exist_ok=True)
        token.touch()
        sizes = {part.path: Path(part.path).stat().st_size for part in inputs}
        for worker, problem in self._client.run(examine, str(token), sizes, engine_version()).items():
            if problem:
                raise EngineError(f"The worker {worker} {problem}. Nothing was run.")
        return sum(replace(self._limits, threads=threads).slots for threads in self._client.nthreads().values())


# In a worker process: the governor of each run, and how many of its units are running.
_governors: dict[str, Governor] = {}
_busy: Counter[str] = Counter()
_lock = threading.Lock()


def _run_on_worker(unit: Unit, limits: Limits, run: str, version: str) -> Outcome:
    from distributed import get_worker

    if engine_version() != version:  # it joined after the others were examined
        raise EngineError(f"The worker {get_worker().address} has another version of the engine or its libraries.")
    with _lock:
        if run not in _governors:
            for idle in [other for other in _governors if not _busy[other]]:  # its client may have been killed
                _governors.pop(idle).close()
            _governors[run] = Governor(replace(limits, threads=get_worker().state.nthreads), owns_process=True)
        governor = _governors[run]
        _busy[run] += 1
    try:
        return run_unit(unit, governor, governor.limits.slots if unit.parallel else 1)
    finally:
        with _lock:
            _busy[run] -= 1


def _end_run(run: str) -> None:
    with _lock:
        if governor := _governors.pop(run, None):
            governor.close()
