from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_Codes = NDArray[np.int8]
_Numbers = NDArray[np.int32]

class Lists:
    bytes: NDArray[np.uint8]
    ids: _Numbers
    starts: _Numbers
    def __init__(self, bytes: NDArray[np.uint8], ids: _Numbers, starts: _Numbers) -> None: ...
    @staticmethod
    def pack(codes: _Codes, ids: _Numbers, homes: _Numbers, lists: int) -> Lists: ...
    def unpack(self) -> tuple[_Codes, _Numbers, _Numbers]: ...

def quantise(rows: NDArray[np.float32], offset: NDArray[np.float32]) -> _Codes: ...
def sums(codes: _Codes, homes: _Numbers, lists: int) -> NDArray[np.float32]: ...
def search(
    segments: Iterable[Lists], codes: _Codes, probes: _Numbers, count: int
) -> tuple[_Numbers, NDArray[np.float32]]: ...
