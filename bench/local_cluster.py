"""A real `dask scheduler` and `dask worker` processes on this machine's loopback address."""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Self

import distributed

_DASK = [sys.executable, "-m", "dask"]
_LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


class LocalCluster:
    def __init__(self, folder: Path) -> None:
        self.folder, self.workers = folder, list[subprocess.Popen[bytes]]()
        folder.mkdir(parents=True, exist_ok=True)
        contact = folder / "scheduler.json"
        contact.unlink(missing_ok=True)
        self.scheduler = self._start(["scheduler", "--port", "0", "--scheduler-file", str(contact)])
        for _ in range(600):
            if contact.exists() and contact.read_text().endswith("}"):
                break
            time.sleep(0.1)
        self.address: str = json.loads(contact.read_text())["address"]

    def add_workers(self, count: int, environment: dict[str, str] | None = None) -> None:
        # The engine keeps to --memory itself, so Dask's own limit is off.
        command = ["worker", self.address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0"]
        self.workers += [self._start(command, environment) for _ in range(count)]
        with distributed.Client(self.address, set_as_default=False) as client:
            client.wait_for_workers(sum(worker.poll() is None for worker in self.workers), timeout=120)

    def _start(self, command: Sequence[str], environment: dict[str, str] | None = None) -> subprocess.Popen[bytes]:
        with (self.folder / "dask.log").open("a") as log:
            return subprocess.Popen(
                [*_DASK, *command, *_LOCAL], cwd=self.folder, env=environment, stdout=log, stderr=log
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()
