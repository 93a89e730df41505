import numpy as np
from numpy.typing import NDArray

class Ballot:
    def __init__(self, shapes: NDArray[np.float32], room: int) -> None: ...
    def cast(
        self,
        starts: NDArray[np.int64],
        entries: NDArray[np.int32],
        similarities: NDArray[np.float32],
        seen: NDArray[np.float32],
        origins: NDArray[np.int32],
        owners: NDArray[np.int32],
        frames: NDArray[np.float32],
    ) -> None: ...
    def place(
        self, turn: float, smallest: float, largest: float, pixel: float, height: float, most: int, thin: bool
    ) -> tuple[list[int], list[float], list[float], NDArray[np.float64]]: ...
