from typing import Any

import numpy as np
from numpy.typing import NDArray

class Mipmap:
    def __init__(self, pixels: NDArray[Any]) -> None: ...
    def warp(self, matrix: NDArray[np.float64], height: int, width: int, colour: bool) -> NDArray[Any]: ...
