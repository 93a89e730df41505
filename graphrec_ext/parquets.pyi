import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float32]

def cells(planes: _Floats) -> _Floats: ...
def turned_parquets(
    cells: _Floats, points: _Floats, radius: float, floor: float, rival: float
) -> tuple[_Floats, _Floats, _Floats]: ...
