import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from engine import DataError
from engine.cli.arguments import make_parser
from tests.support import ROOT, open_task, run_cli, write_task

DUCKDB = Path(sys.executable).with_name("duckdb")


def engine(project, command, *arguments):
    return run_cli(project.root, command, "--task", "shop", *arguments)


def test_results_go_to_standard_output_and_progress_to_standard_error(shop):
    run = engine(shop, "build", "--json")
    assert {step["name"]: step["rows"] for step in json.loads(run.stdout)["steps"]}["spend"] == 400
    assert "spend: 400 rows" in run.stderr
    assert "\x1b" not in run.stderr
    assert re.search(r"Built 0, reused 9, .*Peak memory \d+MB", engine(shop, "build").stdout)


def test_a_terminal_gets_progress_bars(shop):
    reader, terminal = pty.openpty()
    command = [sys.executable, "-m", "engine", "build", "--task", "shop"]
    with subprocess.Popen(
        command, cwd=shop.root, stderr=terminal, stdout=subprocess.DEVNULL, env=os.environ | {"TERM": "xterm"}
    ):
        os.close(terminal)
        shown = b""
        with suppress(OSError):
            while chunk := os.read(reader, 4096):
                shown += chunk
    assert "━" in shown.decode()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [(["--set", "flor=1"], 2, "flor"), (["--data", "nowhere"], 1, "nowhere"), (["--fast"], 2, "--fast")],
)
def test_a_failure_is_a_short_message_and_an_exit_status(shop, arguments, status, message):
    run = engine(shop, "build", *arguments)
    assert (run.returncode, run.stdout) == (status, "")
    assert message in run.stderr
    assert len(run.stderr.splitlines()) <= 3


@pytest.mark.parametrize(("arguments", "unwanted"), [(["--help"], "duckdb"), (["build", "--task", "shop"], "ibis")])
def test_quick_commands_load_no_slow_library(shop, arguments, unwanted):
    shop.build()
    run = run_cli(shop.root, *arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = set(re.findall(r"\| +(\w+)$", run.stderr, re.MULTILINE))
    assert "engine" in imported
    assert not imported & {unwanted, "numpy", "pyarrow", "lightgbm", "distributed"}


def test_the_shell_and_a_users_duckdb_see_tables_replays_parameters_and_macros(shop):
    shop.build()
    shop.validate(audit=False)
    query = "select count(*) as n, exact_sum(fold) as folds, getvariable('floor') as floor"
    query += " from validation.truth join spend using (customer_id)"
    expected = [{"n": 300, "folds": 150, "floor": 0}]
    shell = engine(shop, "shell", "--json", "-c", query)
    assert (json.loads(shell.stdout), shell.stderr) == (expected, "")
    own = subprocess.run(
        [DUCKDB, "-json", "-init", shop.settings.out / "init.sql", "-c", query], capture_output=True, check=True
    )
    assert json.loads(own.stdout) == expected
    assert engine(shop, "shell", "-c", "from nothing").returncode == 1


def test_the_shell_works_during_a_build_and_after_a_failed_one(shop):
    shop.build()
    answers = []

    def ask(event):
        if (event.kind, event.label) == ("built", "spend"):
            answers.append(
                json.loads(engine(shop, "shell", "--json", "-c", "select count(*) as n from submission").stdout)
            )

    write_task(shop.root, extra="select 1 as n", submission="-- key: n\nselect n, score from extra, buyer_scores")
    with pytest.raises(DataError, match="not unique"):
        open_task(shop.root, progress=ask, parameters={"floor": 1}).build("submission")
    assert answers == [[{"n": 100}]]
    assert json.loads(engine(shop, "shell", "--json", "-c", "from extra").stdout) == [{"n": 1}]


def test_an_open_shell_keeps_its_tables_while_builds_supersede_them(shop):
    shop.build()
    command = [sys.executable, "-m", "engine", "shell", "--task", "shop", "--json"]
    with subprocess.Popen(command, cwd=shop.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as shell:
        print("select 1 as ready;", file=shell.stdin, flush=True)
        assert "ready" in shell.stdout.readline()
        open_task(shop.root, parameters={"floor": 90}).build()
        answer, _ = shell.communicate("select sum(visits)::int as n from spend;")
    assert json.loads(answer) == [{"n": 4000}]


def test_every_command_and_option_is_documented():
    manual = "".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))
    for name, command in make_parser()._subparsers._group_actions[0].choices.items():
        assert f"engine {name}" in manual
        assert [option for option in command._option_string_actions if option not in manual] == []
