"""Kill builds at random moments, and check that nothing is lost and that the next build gives the same bytes.

python -m bench.kills WORK_FOLDER --kills 100
"""

import argparse
import random
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from pathlib import Path

from bench.measuring import ENGINE, ROOT, measure
from engine.run.saved import load_models


def survive_kills(options: Sequence[object], change: str, folder: Path, out: Path, kills: int, seed: int) -> None:
    """Build back and forth between two settings, the second being `--set change`, until `kills` signals have hit."""
    builds = [[*ENGINE, "build", *map(str, options), "--out", str(out), *extra] for extra in ([], ["--set", change])]
    expected, seconds = [], 0.0
    for build in builds:
        shutil.rmtree(out, ignore_errors=True)
        seconds = measure(build, folder).seconds
        expected.append((out / "submission.csv").read_bytes())
    assert expected[0] != expected[1], "the change must alter the submission"
    chance, wanted = random.Random(seed), 0
    while kills > 0:
        if chance.random() < 0.7:
            shutil.rmtree(out / "cache")
        for _ in range(min(kills, 2)):  # the second blow lands on a build that is resuming
            with subprocess.Popen(
                builds[wanted], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            ) as run:
                time.sleep(chance.uniform(0.05, 1) * seconds)
                run.send_signal(chance.choice([signal.SIGKILL, signal.SIGKILL, signal.SIGINT]))
            kills -= run.returncode != 0
            assert (out / "submission.csv").read_bytes() in expected, "the submission is not whole"
            load_models(out / "model")  # raises unless every file is whole
        measure(builds[wanted], folder)
        assert (out / "submission.csv").read_bytes() == expected[wanted], "the resumed build differs"
        wanted = 1 - wanted


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    changes = {
        "nto": "models.ranker.seeds=2",
        "kaggleforces": "models.top3.seeds=2",
        "santander": "models.combiner.settings.l2=7",
    }
    for task, change in changes.items():
        kills, out = -(-arguments.kills // len(changes)), arguments.work.absolute() / f"kills-{task}"
        survive_kills(["--task", task, "--demo"], change, ROOT, out, kills, arguments.seed)
        print(f"{task}: {kills} kills, nothing lost or different", flush=True)


if __name__ == "__main__":
    main()
