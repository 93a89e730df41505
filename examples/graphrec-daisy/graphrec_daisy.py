"""DAISY descriptors (Tola, Lepetit and Fua 2010) from scikit-image, as features for graphrec."""

from dataclasses import dataclass

import numpy as np

from graphrec.api import Calculator, Features, View, hookimpl


@dataclass
class Daisy(Calculator):
    """Gradient histograms at the centre and on two rings, at every node of a grid."""

    step: int = 8
    radius: int = 12

    def describe(self, view: View) -> Features:
        from skimage.feature import daisy  # slow to import, so not before it is needed

        step = self.step if view.is_example else max(self.step // 2, 1)
        padded = np.pad(view.grey, self.radius, "edge")
        grid = daisy(padded, step, self.radius, rings=2, histograms=6, normalization="off")
        keep = grid.mean(axis=2) > 0.01  # a blank patch has no direction
        if view.mask is not None:
            keep &= view.mask[::step, ::step]
        rows, columns = np.nonzero(keep)
        descriptors = np.sqrt(grid[keep])
        descriptors -= descriptors.mean(axis=1, keepdims=True)
        return Features.of_nodes(step * np.stack([columns, rows], axis=1), descriptors)


@hookimpl
def graphrec_features() -> dict[str, type[Calculator]]:
    return {"daisy": Daisy}
