"""nto on two one-thread Dask workers against one local thread, and a projection to larger clusters.

python -m bench.cluster WORK_FOLDER --scale 10
"""

import argparse
import json
import shutil
from pathlib import Path

from bench.local_cluster import LocalCluster
from bench.measuring import ENGINE, high_water_mark, measure
from bench.tasks import simulated
from engine.task.graph import Graph, Node, ancestors
from engine.task.model import BUILT_IN, load_task

PROJECTED_EVENTS = 10**9


def is_divisible(node: Node) -> bool:
    return bool(node.query and node.query.partition_by) or node.kind == "apply"


def project(small: dict[str, dict], large: dict[str, dict], workers: int) -> tuple[float, float]:
    """Seconds at a billion events if all the work spread evenly, and along the graph's critical path.

    Each node's time follows the line through its times at the two sizes. A node that cannot be divided has one worker.
    """
    events = small["interactions"]["rows"], large["interactions"]["rows"]
    reach = (PROJECTED_EVENTS - events[1]) / (events[1] - events[0])
    graph = Graph(load_task("nto", BUILT_IN))
    total, finish = 0.0, dict[Node, float]()
    for node in ancestors([graph.table("submission")]):
        before, after = (steps.get(node.label, {}).get("seconds", 0.0) for steps in (small, large))
        seconds = after + max(0.0, after - before) * reach
        total += seconds
        start = max((finish[needed] for needed in node.inputs.values()), default=0.0)
        finish[node] = start + (seconds / workers if is_divisible(node) else seconds)
    return total / workers, max(finish.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--scale", type=float, default=10)
    arguments = parser.parse_args()
    work = arguments.work.absolute()

    def build(scale: float, *options: object) -> tuple[float, bytes, dict[str, dict]]:
        out, (data, _) = work / "cluster-build", simulated(work, "nto", scale)
        shutil.rmtree(out, ignore_errors=True)
        run = measure(
            [*ENGINE, "build", "--task", "nto", "--data", data, "--out", out, "--memory", "1GB", "--json", *options]
        )
        print(f"scale {scale:g}, {' '.join(map(str, options))}: {run}", flush=True)
        steps = {step["name"]: step for step in json.loads(run.output)["steps"]}
        return run.seconds, (out / "submission.csv").read_bytes(), steps

    *_, small = build(arguments.scale / 10, "--threads", 1)
    local_seconds, local_submission, large = build(arguments.scale, "--threads", 1)
    with LocalCluster(work / "dask") as cluster:
        cluster.add_workers(2)
        seconds, submission, _ = build(arguments.scale, "--scheduler", cluster.address)
        print("workers' peaks:", *(f"{high_water_mark(worker.pid) / 10**6:.0f} MB" for worker in cluster.workers))
    print(f"{local_seconds / seconds:.2f}x as fast; the same submission: {submission == local_submission}")
    for workers in (8, 64):
        spread, path = (seconds / 3600 for seconds in project(small, large, workers))
        print(f"projection, {workers} workers: work {spread:.2f} h, critical path {path:.2f} h")


if __name__ == "__main__":
    main()
