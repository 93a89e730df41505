"""A plain object's features lie on its outline, so they are half background. It is therefore learned
on a darker and a lighter background, each in grey and in a few hues."""

from collections.abc import Iterator

import numpy as np

from graphrec import geometry
from graphrec.api import Array, View

HUES = np.array([(1, 0, 0), (1, -0.25, -0.15), (1, -0.15, 0.35), (1, 0.25, -0.25)], np.float32)
"""Grey, green, blue and brown, as a view's planes."""


def on_backgrounds(view: View, cover: Array) -> Iterator[View]:
    """Copies of a view of a plain object on a flat background. `cover` is its mask, with soft edges."""
    planes, solid = view.planes, cover >= 0.99 * cover.max()
    own, background = np.median(planes[:, solid], axis=1)[:, None, None], planes[:, :1, :1]
    # The blend of object and background at the edge is in the pixels, which are finer than any mask.
    blend = ((planes - own) * (background - own)).sum(axis=0) / (np.square(background - own).sum() + 1e-3)
    blend = np.where(_grown(~solid), blend.clip(0, 1), np.float32(0))
    mask, luma = _grown(_grown(cover > 0.02)), float(own[0, 0, 0])
    shades = [shade for shade in (luma / 2.2, luma + 0.3) if abs(shade - luma) > 0.06 and shade < 1.15]
    hues = HUES if len(planes) == 3 else HUES[:1, :1]
    for number, (shade, hue) in enumerate((shade, hue) for shade in shades for hue in hues):
        # Each copy is cropped differently, so that together they sample the outline densely.
        x, y = number * 3 % 7, number * 2 % 7
        moved = (planes + blend * (shade * hue[:, None, None] - background))[:, y:, x:]
        copy = View(np.ascontiguousarray(moved), mask[y:, x:], view.matrix @ geometry.shift(x, y), True)
        yield copy
        if len(planes) == 3 and not hue[1]:
            yield copy.without_colour()


def _grown(mask: Array) -> Array:
    grown = mask.copy()
    grown[1:] |= mask[:-1]
    grown[:-1] |= mask[1:]
    grown[:, 1:] |= mask[:, :-1]
    grown[:, :-1] |= mask[:, 1:]
    return grown
