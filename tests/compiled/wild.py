"""Inputs that no kernel may crash on. `.ci/sanitize` shows whether they stay within their arrays."""

import numpy as np

WILD = [np.nan, np.inf, -np.inf, 0, -1, 3e38, -3e38, 1e19, 1e-30, 1e-42, 2.0**31, -(2.0**31)]


def spoiled(rng, array, share=0.1):
    """A copy with some of its numbers wild."""
    return np.where(rng.random(array.shape) < share, rng.choice(WILD, array.shape), array).astype(array.dtype)


def texture(rng, height, width, channels=3):
    """uint8: smooth random blotches."""
    from scipy import ndimage

    smooth = ndimage.gaussian_filter(rng.normal(size=(height, width, channels)), (2, 2, 0))
    return (128 + 50 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)
