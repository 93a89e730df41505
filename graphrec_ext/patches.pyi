from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

SIDE: int
STEP: int
MARGIN: int

def worst_patch(
    example: NDArray[np.float32], seen: NDArray[np.float32], leeway: Sequence[float], limit: float
) -> tuple[float, float]: ...
