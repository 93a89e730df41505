import copy

import pytest
from default.staging import THINGS

from graphrec import Recognizer

LABELS = ["sardines", "coffee", "mint-tea"]


@pytest.fixture(scope="session")
def three_packs():
    return Recognizer(workers=1).fit(
        [THINGS[label] for label in LABELS],
        LABELS,
        poses=[10, None, (5, 6)],
        categories={"kind": ["food", "drink", "drink"]},
    )


@pytest.fixture
def recognizer(three_packs):
    """A test may change it."""
    return copy.copy(three_packs)
