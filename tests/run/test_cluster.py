import os
import shutil
import socket

import pytest

from bench.local_cluster import LocalCluster
from engine import EngineError
from engine.task.model import BUILT_IN, task_names
from tests.support import ROOT, open_task

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("dask")) as started:
        started.add_workers(2)
        yield started


@pytest.fixture
def doomed(tmp_path):
    with LocalCluster(tmp_path / "dask") as started:
        yield started


def submission(project):
    return project.build().files[0].read_bytes()


def upon(kind, label, action):
    return lambda event: action() if (event.kind, event.label) == (kind, label) else None


@pytest.mark.parametrize("task", task_names(BUILT_IN))
def test_each_built_in_task_gives_the_same_submission_as_a_local_run(cluster, tmp_path, task):
    local = open_task(tmp_path, task, demo=True, out=tmp_path / "local")
    assert submission(open_task(tmp_path, task, demo=True, scheduler=cluster.address)) == submission(local)


def test_validation_the_audit_and_prediction_run_on_the_workers(cluster, shop, monkeypatch):
    expected = submission(shop), open_task(shop.root, out=shop.root / "local").validate().score
    monkeypatch.delattr("engine.run.scheduler.run_unit")
    shutil.rmtree(shop.settings.out / "cache")
    remote = open_task(shop.root, scheduler=cluster.address)
    validation = remote.validate()
    assert remote.predict().files[0].read_bytes() == expected[0]
    assert validation.score == pytest.approx(expected[1], abs=1e-12)  # a mean of floats, in whatever order they come
    assert validation.ok


def test_a_worker_that_cannot_see_the_folders_is_reported_before_any_work(cluster, shop):
    # Each process has its own working folder under this name.
    elsewhere = open_task(shop.root, scheduler=cluster.address, data="/proc/self/cwd/data/shop")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(shop.root)
        with pytest.raises(EngineError, match=r"The worker tcp://.* cannot see .*parquet"):
            elsewhere.build()
    assert not list(shop.settings.out.glob("cache/tables/*"))


def test_a_worker_with_another_version_is_reported_before_any_work(doomed, shop):
    other = shutil.copytree(ROOT / "engine", shop.root / "other" / "engine")
    (other / "sql.py").write_text((other / "sql.py").read_text() + "# changed\n")
    doomed.add_workers(1, os.environ | {"PYTHONPATH": str(other.parent)})
    with pytest.raises(EngineError, match="has another version of the engine"):
        open_task(shop.root, scheduler=doomed.address).build()
    assert not list(shop.settings.out.glob("cache/tables/*"))


def test_an_unreachable_scheduler_is_a_short_error(shop):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(EngineError, match=f"No Dask scheduler answers at {address}"):
            open_task(shop.root, scheduler=address).build()


def test_killing_a_worker_loses_nothing_and_after_killing_the_scheduler_a_rerun_resumes(doomed, shop):
    expected = submission(open_task(shop.root, out=shop.root / "local"))
    doomed.add_workers(2)
    survivor = open_task(
        shop.root, scheduler=doomed.address, progress=upon("working", "orders", doomed.workers[0].kill)
    )
    assert submission(survivor) == expected

    shutil.rmtree(shop.settings.out)
    with pytest.raises(EngineError, match=r"scheduler .* is gone"):
        open_task(shop.root, scheduler=doomed.address, progress=upon("built", "spend", doomed.scheduler.kill)).build()
    rerun = shop.build()
    assert "spend" not in rerun.built
    assert rerun.files[0].read_bytes() == expected
