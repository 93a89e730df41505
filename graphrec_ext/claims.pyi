import numpy as np
from numpy.typing import NDArray

class Edges:
    def __init__(
        self,
        probes: NDArray[np.float32],
        sectors: NDArray[np.uint8],
        matrix: NDArray[np.float64],
        radius: float,
    ) -> None: ...

def owners(
    edges: list[Edges],
    poses: NDArray[np.float64],
    shares: list[NDArray[np.float32]],
    most_claimed: float,
    either: bool,
) -> tuple[list[int], dict[int, list[int]]]: ...
def distinct(poses: NDArray[np.float64], radius: float, reach: float) -> list[int]: ...
