import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support import ROOT


def run_commands(page, folder):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    run = subprocess.run(
        ["bash", "-ec", "".join(blocks)], cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    assert run.returncode == 0, run.stderr
    return run.stdout


def test_the_readmes_commands_run_as_written(tmp_path):
    printed = run_commands("README.md", tmp_path)
    assert "edition_id" in printed
    assert (tmp_path / "build/nto-demo/submission.csv").read_text().startswith("user_id,edition_id,rank\n")


def test_the_tutorials_commands_run_as_written_and_do_what_it_says(tmp_path):
    subprocess.run([sys.executable, ROOT / "data/f1/generate.py", "ergast"], cwd=tmp_path, check=True)
    printed = run_commands("docs/tutorial.md", tmp_path)
    assert "Since the last different validation" in printed
    assert re.search(r"sql/mine/wins\.sql.*The audit failed, as it should", printed, re.DOTALL)
    assert (tmp_path / "build/mine/submission.csv").read_text().startswith("driverId,cutoff,score\n")


def test_every_link_between_pages_leads_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
