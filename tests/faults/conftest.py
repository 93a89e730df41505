import copy
import os
from functools import cache

import pytest
from saved_models.regenerate import learn

from graphrec.config.presets import PRESETS

learned = cache(learn)


@pytest.fixture(params=PRESETS)
def recognizer(request):
    """A small recogniser of each preset."""
    return copy.copy(learned(request.param))


@pytest.fixture(scope="session")
def rounds():
    """Chooses between a quick and a thorough count: the second with GRAPHREC_THOROUGH=1."""
    return lambda quick, thorough: thorough if os.environ.get("GRAPHREC_THOROUGH") else quick
