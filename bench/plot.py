"""Plot time and memory against size, from what bench.history logged. Usage: python -m bench.plot WORK_FOLDER PICTURE"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure


def main() -> None:
    latest: dict[str, dict[int, dict[str, float]]] = defaultdict(dict)
    for run in map(json.loads, (Path(sys.argv[1]) / "history.jsonl").read_text().splitlines()):
        latest[run["name"]][run["rows"]] = run
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    panels = {"seconds": ("seconds", 1), "peak": ("peak memory, MB", 10**6)}
    for axes, (measure, (label, unit)) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for name, runs in latest.items():
            axes.loglog(sorted(runs), [runs[rows][measure] / unit for rows in sorted(runs)], marker="o", label=name)
        axes.set(xlabel="events (simulated)", ylabel=label)
        axes.grid(alpha=0.3)
        axes.legend()
    figure.savefig(sys.argv[2], dpi=100)


if __name__ == "__main__":
    main()
