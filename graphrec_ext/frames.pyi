import numpy as np
from numpy.typing import NDArray

def frames(
    xy: NDArray[np.float32],
    members: NDArray[np.int32],
    angles: NDArray[np.float32] | None,
    matrices: list[NDArray[np.float64]],
    counts: list[int],
) -> NDArray[np.float32]: ...
def rounded(
    exact: NDArray[np.float32], counts: NDArray[np.int64]
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]: ...
def take(
    features: NDArray[np.int32],
    firsts: NDArray[np.int32],
    steps: NDArray[np.uint8],
    scales: NDArray[np.float32],
) -> tuple[NDArray[np.int32], NDArray[np.float32]]: ...
