import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

SAMPLES: int

def residuals(
    planes: _Floats,
    samples: NDArray[np.int32],
    contrast: float,
    seen: _Floats,
    ignored: _Floats | None = None,
) -> tuple[float, _Floats]: ...
def blobs(
    planes: _Floats, matrix: NDArray[np.float64], low: float, least: int
) -> list[tuple[float, float, float, float, int, float]]: ...
