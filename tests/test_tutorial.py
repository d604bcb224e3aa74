import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT


def test_the_tutorials_commands_run_as_written_and_do_what_it_says(tmp_path):
    subprocess.run([sys.executable, ROOT / "data/f1/generate.py", "ergast"], cwd=tmp_path, check=True)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(encoding="utf-8"), re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        ["bash", "-ec", "".join(blocks)], cwd=tmp_path, env=environment, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    assert "Since the last different validation" in run.stdout
    assert re.search(r"sql/mine/wins\.sql.*The audit failed, as it should", run.stdout, re.DOTALL)
    assert (tmp_path / "build/mine/submission.csv").read_text().startswith("driverId,cutoff,score\n")
