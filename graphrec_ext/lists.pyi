from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

_Codes = NDArray[np.int8]
_Floats = NDArray[np.float32]
_Numbers = NDArray[np.int32]

class Lists:
    bytes: NDArray[np.uint8]
    ids: _Numbers
    starts: _Numbers
    def __init__(self, bytes: NDArray[np.uint8], ids: _Numbers, starts: _Numbers) -> None: ...
    @staticmethod
    def pack(codes: _Codes, ids: _Numbers, list_ids: _Numbers, lists: int) -> Lists: ...
    def unpack(self) -> tuple[_Codes, _Numbers, _Numbers]: ...

def quantise(rows: _Floats, offset: _Floats) -> _Codes: ...
def sums(codes: _Codes, list_ids: _Numbers, lists: int) -> _Floats: ...
def project(rows: _Floats, matrix: _Floats, offset: _Floats) -> _Codes: ...
def search(
    levels: Iterable[tuple[Iterable[Lists], int]], codes: _Codes, probes: _Numbers | None = None
) -> tuple[_Numbers, _Floats]: ...
