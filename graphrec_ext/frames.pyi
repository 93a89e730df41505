import numpy as np
from numpy.typing import NDArray

def frames(
    xy: NDArray[np.float32],
    members: NDArray[np.int32],
    angles: NDArray[np.float32] | None,
    matrix: NDArray[np.float64],
) -> NDArray[np.float32]: ...
