from typing import Any

from numpy.typing import NDArray

TILE: int
MAX_QUERIES: int
LINE: int

class Table:
    def __init__(self, descriptors: NDArray[Any], members: NDArray[Any], weights: NDArray[Any]) -> None: ...

def bound(
    tiles: NDArray[Any], offsets: NDArray[Any], tile: int, queries: NDArray[Any]
) -> tuple[NDArray[Any], int]: ...
def refine(
    entries: NDArray[Any], offsets: NDArray[Any], queries: NDArray[Any], pairs: NDArray[Any]
) -> int: ...
def compare(queries: Table, entries: Table, mean: bool, pairs: NDArray[Any]) -> NDArray[Any]: ...
def leaders(pairs: NDArray[Any], count: int) -> NDArray[Any]: ...
