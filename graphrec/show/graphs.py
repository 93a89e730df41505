"""Close-ups of one candidate: its graph over the image, and the reconstruction from that graph."""

import math
from functools import cached_property

import numpy as np
from PIL import Image

from graphrec import geometry
from graphrec.api import Candidate, Cutout
from graphrec.api.gabor import unit_amplitudes
from graphrec.arrays import Array
from graphrec.detection import Graph
from graphrec.inputs.images import Picture
from graphrec.show.canvas import INK, PANEL, PAPER, as_pil, smooth_layer
from graphrec.show.reconstruction import BANK, reconstruct

RAMP = np.array([(200, 20, 150), (245, 70, 50), (255, 190, 40), (150, 240, 150), (60, 250, 255)])
STEP = 10  # pixels between nodes, as in the paper; the filters are made for it
LARGEST = 224  # the side of the largest reconstruction, before it is resized for display
VERDICTS = {"same": (70, 225, 235), "hidden": (245, 200, 60), "different": (205, 45, 70)}
"""The colours of the judge's verdicts on nodes."""


def ramp(shares: Array) -> Array:
    """uint8 (N, 3): from purple for 0, through red and yellow, to cyan for 1."""
    stops = np.linspace(0, 1, len(RAMP))
    return np.stack([np.interp(shares, stops, channel) for channel in RAMP.T], axis=-1).astype(np.uint8)


def _spacing(points: Array) -> float:
    """The usual distance from a node to the next."""
    from scipy.spatial import KDTree

    distinct = np.unique(points, axis=0)
    return float(np.median(KDTree(distinct).query(distinct, [2])[0])) if len(distinct) > 1 else math.inf


def resampled(image: Image.Image, matrix: Array, side: int, fill: tuple[int, int, int]) -> Image.Image:
    """A square whose pixels show the image at `matrix @ (x, y, 1)`."""
    corners = geometry.apply(matrix, geometry.rectangle(np.array([[0, 0], [side, side]])))
    factor = int(np.clip(np.hypot(*(corners[2] - corners[0])) / (1.41 * side), 1, min(image.size)))
    if factor > 1:
        image, matrix = image.reduce(factor), geometry.stretch(1 / factor, 1 / factor) @ matrix
    halves = geometry.shift(0.5, 0.5) @ matrix @ geometry.shift(-0.5, -0.5)  # Pillow's pixel centres
    terms = (halves / halves[2, 2]).ravel()[:8].tolist()
    return image.transform(
        (side, side), Image.Transform.PERSPECTIVE, terms, Image.Resampling.BICUBIC, 1, fill
    )


class CloseUp:
    """A square window of the image round a candidate."""

    def __init__(self, picture: Picture, cutout: Cutout, candidate: Candidate) -> None:
        self.picture, self.cutout, self.candidate = picture, cutout, candidate
        points = geometry.apply(candidate.matrix, cutout.outline)
        if candidate.graph is not None:
            points = np.concatenate([points, candidate.graph.xy])
        points = points.clip(-0.25 * np.array(picture.size), 1.25 * np.array(picture.size))
        self.span = max(1.14 * float(np.ptp(points, axis=0).max()), 16)
        self.corner = (points.min(axis=0) + points.max(axis=0) - self.span) / 2

    def to_window(self, side: int) -> Array:
        """From the full-size image to the window at `side` pixels."""
        return geometry.stretch(side / self.span, side / self.span) @ geometry.shift(*-self.corner)

    def _image(self, side: int) -> Image.Image:
        back = np.linalg.inv(self.to_window(side) @ self.picture.matrix)
        return resampled(as_pil(self.picture.pixels), back, side, PANEL)

    def _example(self, side: int) -> Array:
        """The stored example's luma, as the candidate places it in the window."""
        forth = self.to_window(side) @ self.candidate.matrix @ self.cutout.matrix
        pad = max(self.cutout.mask.shape) // 2
        padded = as_pil(np.pad(self.cutout.pixels, ((pad, pad), (pad, pad), (0, 0)), "edge"))
        return _luma(resampled(padded, geometry.shift(pad, pad) @ np.linalg.pinv(forth), side, PANEL))

    @cached_property
    def graph(self) -> Graph:
        """The verifier's graph. Without one: a grid on the example, with the similarities of eq. 3."""
        if self.candidate.graph is not None:
            return self.candidate.graph
        mask, side = self.cutout.mask, 144
        step = max(1, round(self.cutout.size / abs(self.cutout.matrix[0, 0]) / 12))
        grid = np.argwhere(mask[step // 2 :: step, step // 2 :: step])[:, ::-1] * step + step // 2
        example_xy = geometry.apply(self.cutout.matrix, grid.astype(float))
        xy = geometry.apply(self.candidate.matrix, example_xy)
        nodes = geometry.apply(self.to_window(side), xy).round()
        seen, _ = unit_amplitudes(BANK.at(_luma(self._image(side)), nodes))
        known, _ = unit_amplitudes(BANK.at(self._example(side), nodes))
        return Graph(xy, example_xy, (seen * known).sum(axis=1))

    def overlay(self, side: int, lowest: float | None) -> Image.Image:
        """The image with the graph on it. Node colours run from the similarity `lowest` to 1; with
        None, nodes are white."""
        from scipy.spatial import KDTree

        image, graph = self._image(side), self.graph
        if not len(graph.xy):
            return image
        nodes = geometry.apply(self.to_window(side), graph.xy) + 0.5
        spacing = _spacing(nodes)
        radius, dense = float(np.clip(0.36 * spacing, 1.2, side / 64)), spacing < 9
        edges = KDTree(graph.example_xy).query_pairs(1.2 * min(_spacing(graph.example_xy), self.cutout.size))
        colours = [PAPER] * len(nodes)
        if lowest is not None and graph.hidden is not None:
            shares = [graph.similarities, graph.hidden, 1 - graph.similarities - graph.hidden]
            colours = np.array(list(VERDICTS.values()))[np.argmax(shares, axis=0)].tolist()
        elif lowest is not None:
            colours = ramp((graph.similarities - lowest) / (1 - lowest)).tolist()
        # In grey, the image cannot be mistaken for the colours of the nodes.
        image = Image.blend(image.convert("L").convert("RGB"), Image.new("RGB", image.size, INK), 0.3)
        with smooth_layer(image) as (pen, fine):
            for pair in () if dense else edges:
                pen.line((nodes[list(pair)] * fine).ravel().tolist(), (255, 255, 255, 170), fine)
            for node, colour in zip((nodes * fine).tolist(), colours, strict=True):
                pen.circle(node, radius * fine, tuple(colour), INK, 0 if dense else fine - 1)
        return image

    def reconstruction(self, side: int) -> Image.Image:
        """The example's jets, moved to where the graph's nodes lie and turned back into a picture."""
        graph = self.graph
        rigid = geometry.apply(self.candidate.matrix, graph.example_xy)
        size = int(np.clip(self.span * STEP / _spacing(rigid), 128, LARGEST))
        source, target = (geometry.apply(self.to_window(size), xy).round() for xy in (rigid, graph.xy))
        # Nodes much closer than the finest wave add time and nothing else.
        _, kept = np.unique(target // 6, axis=0, return_index=True)
        kept = kept[((target[kept] >= 0) & (target[kept] < size)).all(axis=1)]
        values = np.zeros((size, size), np.float32)
        if len(kept):
            values = reconstruct(BANK.at(self._example(size), source[kept]), target[kept], (size, size))
        grey = 128 + 120 * values / max(float(np.percentile(np.abs(values), 99.7)), 1e-3)
        return as_pil(grey.clip(0, 255).astype(np.uint8)[..., None]).resize(
            (side, side), Image.Resampling.BICUBIC
        )


def _luma(image: Image.Image) -> Array:
    return np.asarray(image.convert("L"), np.float32) / 255
