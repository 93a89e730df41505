from typing import Any

import numpy as np
from numpy.typing import NDArray

UNIT: int
POINT_UNIT: int
MOST_POINTS: int
STAGE: int
TILE_ROWS: int
POSE: np.dtype[Any]
PEAK: np.dtype[Any]

def mix(pixels: NDArray[np.uint8], weights: tuple[int, int, int]) -> NDArray[np.uint8]: ...
def reduce(grey: NDArray[np.uint8]) -> NDArray[np.uint8]: ...

class Bank:
    def __init__(self, poses: NDArray[Any], points: NDArray[np.int16]) -> None: ...

class Field:
    def __init__(self, grey: NDArray[np.uint8], bank: Bank, doubled: bool, faint: float) -> None: ...
    def vectors(self) -> NDArray[np.int64]: ...
    def peaks(self, top: int, bottom: int) -> NDArray[Any]: ...
