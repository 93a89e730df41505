from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def cells(planes: _Floats) -> _Floats: ...
def turned_parquets(
    views: Iterable[tuple[_Floats, _Floats, float]], radius: float, floor: float
) -> tuple[_Floats, _Floats, _Floats, list[int]]: ...
