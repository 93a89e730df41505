from typing import Any

import numpy as np
from numpy.typing import NDArray

from .warp import Mipmap

CELL: int
MATCH: np.dtype[np.void]

class ElasticGraph:
    planes: NDArray[np.float32]
    def __init__(
        self,
        view: NDArray[np.float32],
        cover: NDArray[np.float32],
        x: float,
        y: float,
        zoom: float,
        plainness: float,
    ) -> None: ...

def match(
    graphs: list[ElasticGraph],
    image: Mipmap,
    matches: NDArray[Any],
    freedom: int,
    moves: int = 0,
    phases: int = 0,
    unit: float = 1,
    hopeless: float = -1,
    with_nodes: bool = False,
) -> list[NDArray[np.float32]]: ...
