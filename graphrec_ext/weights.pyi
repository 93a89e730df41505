from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

MOST_WEIGHT: int

class Layer:
    def __init__(
        self, arrays: Mapping[str, NDArray[Any]], name: str, inputs: int, size: int = 1, stride: int = 1
    ) -> None: ...
