"""What every layer says of arrays and of colour."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
LUMA = (0.299, 0.587, 0.114)
"""The shares of red, green and blue in grey."""
