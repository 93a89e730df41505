import copy

import pytest
from default.staging import THINGS, learn


@pytest.fixture(scope="session")
def learned():
    return learn(THINGS)


@pytest.fixture
def recognizer(learned):
    """It knows the demo's eight objects, and a test may change it."""
    return copy.copy(learned)
