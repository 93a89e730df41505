"""`colour-parquet`: small colour parquets that turn with the image. The default preset's features."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from graphrec.api import Calculator, Features, View, hookimpl
from graphrec.tuning import t, ts
from graphrec_ext.parquets import cells, turned_parquets

TUNE = ts("p", [0.5, 0.5, 0.03, 0.3, 0.1, 0.15, 1.5, 1.7, 1.0, 1.5, 0.65, 0.45, 0.9, 4, 0.0, 1.0])


@dataclass
class ColourParquet(Calculator):
    """Nine nodes: a centre and a ring, each with a small jet and its colour."""

    turns = True
    colour = True
    radius: float = t("radius", 7.5)
    example_step: float = t("estep", 7.0)
    query_step: float = t("qstep", 8.0)
    rival: float = t("rival", 0.3)

    def describe(self, view: View) -> Features:
        _, height, width = view.planes.shape
        step = self.example_step if view.is_example else self.query_step
        if not view.is_example:
            step *= min(1, (height * width / t("dense", 128 * 128)) ** 0.25)
        columns, rows = (np.arange((side - 1) % step / 2, side - 0.5, step, dtype=np.float32) for side in (width, height))
        points = np.empty((len(rows), len(columns), 2), np.float32)
        points[..., 0], points[..., 1] = columns, rows[:, None]
        if view.mask is not None:
            points = points[view.mask[np.rint(rows).astype(int)][:, np.rint(columns).astype(int)]]
        xy, angles, descriptors = turned_parquets(
            cells(view.planes, t("blurs", 0)), points.reshape(-1, 2), self.radius, t("floor", 0.015), self.rival if view.is_example else 1, TUNE
        )
        return Features.of_nodes(xy, descriptors, angles)


@hookimpl
def graphrec_features() -> Mapping[str, type[Calculator]]:
    return {"colour-parquet": ColourParquet}
