import numpy as np
from numpy.typing import NDArray

MOST_NEURONS: int
MOST_WIDTH: int

def learn(
    weights: NDArray[np.float32],
    errors: NDArray[np.float32],
    ages: NDArray[np.int32],
    signals: NDArray[np.float32],
    seen: int,
    *,
    winner_step: float,
    neighbour_step: float,
    max_age: int,
    interval: int,
    split_decay: float,
    error_decay: float,
) -> None: ...
