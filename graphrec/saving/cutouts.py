"""The examples' pictures in a state, and back.

A plain cutout has its pixels, mask and matrix in its example's state, as every one does in format 1. A packed
one has its matrix and measures in a row of one array, which is checked at once: a large catalogue opens
without unpacking a picture.
"""

from collections.abc import Sequence

import numpy as np

from graphrec.api import Cutout, PackedCutout, State, stored
from graphrec.arrays import Array
from graphrec.errors import ModelError
from graphrec.inputs.arrays import MAX_PIXELS
from graphrec.packing import Packed

ROW = 9 + 7
"""A matrix, and `PackedCutout.measures`."""


def state_of(cutout: Cutout) -> State:
    """Its part of its example's state."""
    if isinstance(cutout, PackedCutout):
        return {"pixels": cutout.packed_pixels, "mask": cutout.packed_mask}
    return {"pixels": cutout.pixels, "mask": cutout.mask, "matrix": cutout.matrix.tolist()}


def measures_of(cutouts: Sequence[Cutout]) -> Array:
    """A row for each that is packed."""
    rows = [
        (*each.matrix.ravel().tolist(), *each.measures) for each in cutouts if isinstance(each, PackedCutout)
    ]
    return np.array(rows, float).reshape(-1, ROW)


def restored(model: State) -> list[Cutout]:
    """The cutout of each example in a model's state."""
    packed = [each for each in model["examples"] if isinstance(each["pixels"], Packed)]
    remaining = iter(_packed(packed, stored(model, "measures", float, (len(packed), ROW))) if packed else ())
    return [
        next(remaining) if isinstance(each["pixels"], Packed) else _plain(each) for each in model["examples"]
    ]


def _plain(state: State) -> Cutout:
    pixels = stored(state, "pixels", np.uint8, (None, None, None))
    mask = stored(state, "mask", bool, pixels.shape[:2])
    if pixels.shape[2] not in (1, 3) or not mask.any():
        raise ModelError("an example has no picture")
    matrix = np.array(state["matrix"], float).reshape(3, 3)
    _check_matrices(matrix.reshape(1, 9))
    return Cutout(pixels, mask, matrix)


def _packed(states: Sequence[State], rows: Array) -> list[Cutout]:
    pictures = [(each["pixels"], each["mask"]) for each in states]
    if not all(
        isinstance(mask, Packed)
        and mask.coding == "bits" != pixels.coding
        and pixels.shape in ((*mask.shape, 1), (*mask.shape, 3))
        and len(mask.shape) == 2
        for pixels, mask in pictures
    ):
        raise ModelError("an example has no picture")
    _check_matrices(rows[:, :9])
    _check_measures(rows, np.array([mask.shape[::-1] for _, mask in pictures]))
    return [
        PackedCutout(*picture, matrix, measures)
        for picture, matrix, measures in zip(
            pictures, rows[:, :9].reshape(-1, 3, 3), rows[:, 9:].tolist(), strict=True
        )
    ]


def _check_matrices(rows: Array) -> None:
    zooms, shifts = rows[:, 0:5:4], rows[:, 2:6:3]
    fits = (zooms >= 1e-4) & (zooms <= 1e6) & (np.abs(shifts) <= MAX_PIXELS)
    if not (fits.all() and (rows[:, [1, 3, 6, 7, 8]] == (0, 0, 0, 0, 1)).all()):
        raise ModelError("an example's matrix is not a crop and a change of size")


def _check_measures(rows: Array, sizes: Array) -> None:
    """They lie in the picture, to a pixel of it or of the example as given."""
    zooms, shifts, areas = rows[:, 0:5:4], rows[:, 2:6:3], rows[:, 15]
    points, slack = rows[:, 9:15].reshape(-1, 3, 2).swapaxes(0, 1), np.maximum(zooms, 1)
    inside = (points >= shifts - slack) & (points <= shifts + zooms * sizes + slack)
    pixels = np.rint(areas / zooms.prod(axis=1))
    if not (
        inside.all()
        and (points[2] - points[1] > -1).all()
        and ((pixels >= 1) & (pixels <= sizes.prod(axis=1))).all()
    ):
        raise ModelError("an example's measures do not fit its picture")
