"""Cold builds of a task, in turn with a peer's runs, and the scores of both.

    python -m bench.tasks WORK_FOLDER nto --scales 1 10
    python -m bench.tasks WORK_FOLDER santander --data DIR --peer 'python bench/peers/santander_pandas.py'

A peer is a command that takes the data folder, the submission to write, and each --set.
"""

import argparse
import json
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from bench.measuring import ENGINE, ROOT, Measured, measure


def simulated(work: Path, task: str, scale: float, options: Sequence[str] = ()) -> tuple[Path, Path]:
    """The folder and the answers of the task's generator, at a multiple of the real size."""
    data = work / "".join([f"{task}-{scale:g}", *options])
    answers, generator = work / f"{data.name}-answers.csv", ROOT / "data" / task / "generate.py"
    if not answers.exists():
        measure([sys.executable, generator, data, "--scale", scale, "--answers", answers, *options])
    return data, answers


def compare(arguments: argparse.Namespace, data: Path, answers: Path | None) -> None:
    out, theirs = arguments.work / "task-build", arguments.work / "peer-submission.csv"
    options = ["--task", arguments.task, "--data", data, "--out", out, "--memory", arguments.memory]
    options += [f"--set={assignment}" for assignment in arguments.set]
    options += ["--variant", arguments.variant] if arguments.variant else []
    options += ["--threads", arguments.threads] if arguments.threads else []
    runs: dict[str, list[Measured]] = {"engine": [], "peer": []} if arguments.peer else {"engine": []}
    for _ in range(arguments.repeats):
        shutil.rmtree(out, ignore_errors=True)
        runs["engine"].append(measure([*ENGINE, "build", *options, "--json"]))
        if arguments.peer:
            runs["peer"].append(measure([*shlex.split(arguments.peer), data, theirs, *arguments.set]))
    best = {name: min(measured, key=lambda run: run.seconds) for name, measured in runs.items()}
    (arguments.work / f"{data.name}-steps.json").write_text(best["engine"].output)
    for name, run in best.items():
        line = f"{data.name} {name}: {run}; {run.against(best['engine'])}"
        if name == "engine" and arguments.threads == 1:
            working = sum(step["seconds"] for step in json.loads(run.output)["steps"])
            line += f"; overhead {1 - working / run.seconds:.1%}"
        if answers:
            submission = theirs if name == "peer" else out / "submission.csv"
            scored = measure([*ENGINE, "score", submission, *options, "--answers", answers, "--json"], check=False)
            scores = json.loads(scored.output).get("scores")
            line += (
                "".join(f"; {metric} {score['value']:.4f}" for metric, score in scores.items())
                if scores
                else f"; {scored.errors}"
            )
        print(line, flush=True)
    shutil.rmtree(out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("work", type=Path)
    parser.add_argument("task")
    parser.add_argument("--scales", type=float, nargs="+", default=[1])
    parser.add_argument("--generate", type=shlex.split, default=[], help="more options for the generator")
    parser.add_argument("--data", type=Path, help="in place of generated data")
    parser.add_argument("--answers", type=Path)
    parser.add_argument("--peer")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--variant")
    parser.add_argument("--memory", default="1GB")
    parser.add_argument("--threads", type=int, help="with 1, the share of the time outside the steps is shown too")
    parser.add_argument("--repeats", type=int, default=1, help="the fastest run of each counts")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    if arguments.data:
        compare(arguments, arguments.data, arguments.answers)
        return
    for scale in arguments.scales:
        compare(arguments, *simulated(arguments.work, arguments.task, scale, arguments.generate))


if __name__ == "__main__":
    main()
