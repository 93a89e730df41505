from typing import Any

from numpy.typing import NDArray

def scan(
    model: NDArray[Any], model_cells: NDArray[Any], image: NDArray[Any], image_cells: NDArray[Any]
) -> tuple[NDArray[Any], tuple[int, int]]: ...
def compare(
    model: NDArray[Any], model_cells: NDArray[Any], image: NDArray[Any], image_cells: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]: ...
