import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support import open_task, write_shop

# Tests run side by side, and OpenMP threads that spin while they wait would starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def shop(tmp_path):
    write_shop(tmp_path)
    return open_task(tmp_path)
