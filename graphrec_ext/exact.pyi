import numpy as np
from numpy.typing import NDArray

FAN: int
CHUNK: int

def shortlist(
    leaves: NDArray[np.float32],
    tails: NDArray[np.float32],
    boxes: NDArray[np.float32],
    queries: NDArray[np.float32],
    query_tails: NDArray[np.float32],
    band: float,
    lengths: NDArray[np.int64],
    places: NDArray[np.int32],
    squares: NDArray[np.float32],
) -> tuple[int, int]: ...
