import os

from hypothesis import HealthCheck, settings

# Tests run side by side, and OpenMP threads that spin while they wait would starve each other.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")
