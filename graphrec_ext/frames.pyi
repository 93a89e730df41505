import numpy as np
from numpy.typing import NDArray

def frames(
    xy: NDArray[np.float32],
    members: NDArray[np.int32],
    angles: NDArray[np.float32] | None,
    matrices: list[NDArray[np.float64]],
    counts: list[int],
) -> NDArray[np.float32]: ...
