from typing import Any

from numpy.typing import ArrayLike, NDArray

class Fans:
    def __init__(self, radii: ArrayLike, down: ArrayLike, across: ArrayLike, dc: ArrayLike) -> None: ...
    def responses(self, image: NDArray[Any], xs: NDArray[Any], ys: NDArray[Any]) -> NDArray[Any]: ...
