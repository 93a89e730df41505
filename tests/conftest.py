import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from graphrec_ext import simd

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=25,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=simd.available())
def level(request):
    """Run the test at every SIMD level that this CPU has."""
    before = simd.level()
    simd.use(request.param)
    yield request.param
    simd.use(before)


@pytest.fixture(scope="session")
def data():
    """The folder of real images."""
    if not os.environ.get("GRAPHREC_DATA"):
        pytest.skip("GRAPHREC_DATA is not set")
    return Path(os.environ["GRAPHREC_DATA"])
