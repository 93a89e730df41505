from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

class Rules:
    def __init__(
        self,
        shapes: NDArray[np.float32],
        turn: float,
        smallest: float,
        largest: float,
        pixel: float,
        height: float,
        most: int,
        thin: bool,
        leaders: NDArray[np.int32] | None = None,
    ) -> None: ...

class Ballot:
    def __init__(self, rules: Rules, room: int, low: int = 0, high: int = ...) -> None: ...
    def cast(
        self,
        starts: NDArray[np.int64],
        similarities: NDArray[np.float32],
        seen: NDArray[np.float32],
        owners: NDArray[np.int32],
        frames: NDArray[np.float32],
    ) -> None: ...
    def find_seeds(self) -> None: ...

def place(ballots: Iterable[Ballot]) -> tuple[list[int], list[float], list[float], NDArray[np.float64]]: ...
