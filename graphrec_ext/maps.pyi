import numpy as np
from numpy.typing import NDArray

def apply(matrix: NDArray[np.float64], points: NDArray[np.float64]) -> NDArray[np.float64]: ...
