import errno
import resource
import signal
import subprocess
import sys
import time

import pytest

from bench.kills import survive_kills
from engine import EngineError
from engine.run.saved import load_models
from tests.support import open_task, run_cli, write_task

BUILD = [sys.executable, "-m", "engine", "build", "--task", "shop"]


def test_builds_survive_kills_at_random_moments(shop):
    survive_kills(["--task", "shop"], "floor=30", shop.root, shop.root / "out", kills=5, seed=1)


@pytest.mark.parametrize("interface", ["command line", "python"])
def test_ctrl_c_stops_a_query_that_would_run_for_hours(shop, interface):
    write_task(shop.root, endless="select max(hash(range)) as n from spend, range(1e11::bigint)")
    script = "import engine, sys; say = lambda event: print(event.label, file=sys.stderr)\n"
    script += "engine.open_task('shop', progress=say).build('endless')"
    command = [*BUILD, "--table", "endless"] if interface == "command line" else [sys.executable, "-c", script]
    with subprocess.Popen(command, cwd=shop.root, stderr=subprocess.PIPE, text=True) as build:
        try:
            next(line for line in build.stderr if line.startswith(("spend: 400", "endless")))
            time.sleep(1)
            build.send_signal(signal.SIGINT)
            assert build.wait(timeout=60) in (130, -signal.SIGINT)
        finally:
            build.kill()
        assert ("Traceback" in build.stderr.read()) == (interface == "python")
    assert "spend" not in shop.build().built


def test_two_builds_into_one_folder_take_turns(shop):
    expected = open_task(shop.root, out=shop.root / "alone").build().files[0].read_bytes()
    builds = [
        subprocess.Popen(BUILD, cwd=shop.root, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        for _ in range(2)
    ]
    outputs = [build.communicate()[0] for build in builds]
    assert [build.returncode for build in builds] == [0, 0]
    assert sorted("Built 0" in output for output in outputs) == [False, True]
    assert (shop.settings.out / "submission.csv").read_bytes() == expected


@pytest.mark.parametrize("largest_file", [100, 2000, 5000])
def test_a_write_that_fails_half_way_loses_nothing(shop, largest_file):
    expected = open_task(shop.root, out=shop.root / "alone", parameters={"floor": 9}).build().files[0].read_bytes()
    before = shop.build().files[0].read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))

    failed = run_cli(shop.root, *BUILD[3:], "--set", "floor=9", preexec_fn=limit)
    assert failed.returncode == 1
    assert "Traceback" not in failed.stderr
    assert (shop.settings.out / "submission.csv").read_bytes() == before
    assert load_models(shop.settings.out / "model").manifest["parameters"] == {"floor": 0}
    assert open_task(shop.root, parameters={"floor": 9}).build().files[0].read_bytes() == expected


def test_a_full_disk_while_saving_keeps_the_previous_model(shop, monkeypatch):
    def fill_the_disk(source, target):
        target.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    before = shop.build().files[0].read_bytes()
    monkeypatch.setattr("shutil.copyfile", fill_the_disk)
    with pytest.raises(EngineError, match="the disk is full"):
        open_task(shop.root, parameters={"floor": 9}).build()
    assert shop.predict().files[0].read_bytes() == before
