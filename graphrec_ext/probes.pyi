from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

TAPS: int
MOST_PROBES: int

class Levels:
    def __init__(self, images: Iterable[NDArray[np.uint8]]) -> None: ...
    def settle(
        self,
        table: NDArray[np.float32],
        spacing: float,
        radius: float,
        poses: NDArray[np.float64],
        steps: int,
        bar: float,
        either: bool,
        turns: bool,
        least: float,
        most: float,
    ) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]: ...
