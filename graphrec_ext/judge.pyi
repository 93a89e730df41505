from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .warp import Mipmap

_Floats = NDArray[np.float64]
_Singles = NDArray[np.float32]
_Bytes = NDArray[np.uint8]

NODE: int
FACTS: int
DETAIL_SIDE: int
DETAIL_PLANES: int
DETAIL_SUMS: int
LAYERS: dict[str, tuple[int, int]]
VERDICT_ZERO: int
VERDICT_LEVELS: int
DRIFT_UNITS: int

class Network:
    side: int
    reads_detail: bool
    def __init__(self, side: int, arrays: Mapping[str, NDArray[Any]]) -> None: ...

class Frame:
    def __init__(self, matrix: _Floats, facts: Sequence[float]) -> None: ...
    def patch(self, image: Mipmap, matrix: _Floats, side: int) -> _Singles: ...
    def facts(self, matrix: _Floats, evidence: Iterable[float]) -> _Singles: ...
    def verdicts_at(self, verdicts: _Bytes, points: _Floats) -> _Floats: ...
    def correction(self, verdicts: _Bytes) -> _Floats: ...

class Pattern:
    def __init__(self, frame: Frame, luma: _Singles, known: _Singles) -> None: ...
    def agreement(self, image: Mipmap, matrix: _Floats) -> tuple[_Bytes, _Singles]: ...

class Sample:
    frame: Frame
    pattern: Pattern
    side: int
    nbytes: int
    def __init__(self, network: Network, frame: Frame, patch: _Singles, pattern: Pattern | None) -> None: ...

def weigh(
    samples: Iterable[Sample],
    image: Mipmap,
    matrices: _Floats,
    evidence: _Singles,
    with_verdicts: bool = False,
    hidden: _Singles | None = None,
) -> tuple[_Singles, _Bytes]: ...
def standardise(patches: _Singles) -> tuple[_Bytes, _Singles, _Singles]: ...
def residues(examples: _Bytes, seen: _Bytes) -> _Singles: ...
