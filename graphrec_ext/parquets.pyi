from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

class Code:
    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None: ...

def cells(planes: _Floats) -> _Floats: ...
def turned_parquets(
    views: Iterable[tuple[_Floats, _Floats, float]], radius: float, floor: float, code: Code | None = None
) -> tuple[_Floats, _Floats, _Floats, list[int]]: ...
