"""What every test runs under."""

import os

import pytest
from hypothesis import settings

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
for name in ("SVMFLEET_MASTER", "SVMFLEET_TOKEN"):  # no test may reach a developer's own fleet
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Compile the solver once, before the tests' processes would each do it."""
    from svmfleet.core.tasks.warm_up import warm_up

    warm_up()
