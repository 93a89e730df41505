import numpy as np
from numpy.typing import NDArray

from .warp import Mipmap

_Floats = NDArray[np.float64]

CELL: int

class ElasticGraph:
    size: int
    nbytes: int
    def __init__(
        self,
        view: NDArray[np.float32],
        cover: NDArray[np.float32],
        x: float,
        y: float,
        zoom: float,
        plainness: float,
    ) -> None: ...

class Match:
    matrix: _Floats
    place: tuple[float, float, float]
    scale: float
    similarity: float
    coherence: float
    folded: bool
    def __init__(self, matrix: _Floats) -> None: ...
    def nodes(self) -> tuple[_Floats, _Floats]: ...

def match(
    graphs: list[ElasticGraph],
    image: Mipmap,
    matches: list[Match],
    freedom: int,
    moves: int = 0,
    phases: int = 0,
    hopeless: float = -1,
    with_nodes: bool = False,
    held: bool = False,
) -> None: ...
