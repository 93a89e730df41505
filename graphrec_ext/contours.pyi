import numpy as np
from numpy.typing import NDArray

def contours(mask: NDArray[np.bool_], tolerance: float) -> list[NDArray[np.float64]]: ...
