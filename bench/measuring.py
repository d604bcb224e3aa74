"""Time a command, and watch the resident memory of its whole process tree from outside."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[1]
ENGINE = (sys.executable, "-m", "engine")


@dataclass(frozen=True)
class Measured:
    seconds: float
    peak: int  # bytes
    status: int
    output: str
    errors: str

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.peak / 10**6:,.0f} MB"

    def against(self, engine: "Measured") -> str:
        return f"{self.seconds / engine.seconds:.2f}x the engine's time, {self.peak / engine.peak:.2f}x its memory"


def measure(command: Sequence[object], folder: Path | None = None, check: bool = True) -> Measured:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(list(map(str, command)), cwd=folder, stdout=output, stderr=errors)
        tree: list[psutil.Process] = [process]
        listed = started
        while process.poll() is None:
            with suppress(psutil.Error):
                if time.perf_counter() - listed > 0.5:  # listing children is slow
                    tree, listed = [process, *process.children(recursive=True)], time.perf_counter()
                peak = max(peak, sum(member.memory_info().rss for member in tree), high_water_mark(process.pid))
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        measured = Measured(seconds, peak, process.returncode, output.read(), errors.read())
    if check and measured.status:
        raise subprocess.SubprocessError(f"{command} failed:\n{measured.errors[-2000:]}")
    return measured


def high_water_mark(pid: int) -> int:
    """Linux's own record of the peak, which no spike between two samples escapes."""
    with suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    return 0
