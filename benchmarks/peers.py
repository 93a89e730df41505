"""What one would use instead of graphrec, behind the same `fit`, `predict` and `detect`, on one thread."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import cv2
import numpy as np
from graphrec_plugins.views.foreground import foreground

from graphrec import geometry
from graphrec.arrays import Array

from .embeddings import kept
from .measures import overlap

cv2.setNumThreads(1)


class Placed(NamedTuple):
    """A peer's detection. Its score has no fixed scale."""

    label: str
    score: float
    box: tuple[float, ...]
    matrix: Array | None = None


class Pairs(NamedTuple):
    """Points of one example, the points of an image that resemble them, and how telling each pair is."""

    example: int
    sources: Array
    targets: Array
    weights: Array
    turns: Array
    """Complex: the turn and scale that each pair implies by itself; 0 where it implies none."""


class Fit(NamedTuple):
    """A map from an example to an image, the pairs that follow it, and its turn and scale."""

    matrix: Array
    inliers: Array
    turn: complex


def _resampled(image: Array, width: int, height: int) -> tuple[Array, Array]:
    """The image at another size, and the map back to the original."""
    method = cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    back = geometry.stretch(image.shape[1] / width, image.shape[0] / height)
    return cv2.resize(image, (width, height), interpolation=method), back


def _covered(mask: Array, width: int, height: int) -> Array:
    return np.asarray(cv2.resize(mask * np.uint8(255), (width, height), interpolation=cv2.INTER_AREA) > 127)


def apart(found: Iterable[Placed], most: float) -> list[Placed]:
    """Best first, without those that overlap a better one by more than `most`."""
    chosen: list[Placed] = []
    for each in sorted(found, key=lambda each: each.score, reverse=True):
        if not any(overlap(each.box, better.box) > most for better in chosen):
            chosen.append(each)
    return chosen


class Peer:
    """Local features, placed by RANSAC. A plain background is left out just as graphrec leaves it out."""

    tolerance: float
    """For RANSAC, in pixels of an image of up to LONGEST."""
    LONGEST = 1024
    OVERLAP = 0.3
    """The most that a detection may share with a better one."""

    def learn(self, images: Sequence[Array], masks: list[Array]) -> None:
        raise NotImplementedError

    def leaders(self, image: Array, count: int) -> Iterator[Pairs]:
        """The pairs of the most promising examples, best first."""
        raise NotImplementedError

    def fit(self, images: Sequence[Array], labels: Sequence[str], masks: list[Array] | None = None) -> Self:
        cv2.setRNGSeed(0)
        found = zip(images, masks or map(foreground, images), strict=True)
        masks = [np.ones(image.shape[:2], bool) if mask is None else mask for image, mask in found]
        contours = (
            cv2.findContours(m.astype("u1"), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE) for m in masks
        )
        self.outlines = [np.concatenate(pieces).reshape(-1, 2) for pieces, _ in contours]
        self.labels = list(labels)
        self.learn(images, masks)
        return self

    def fitted(self, sources: Array, targets: Array, tolerance: float) -> Fit | None:
        """The similarity that most pairs agree on."""
        affine, inliers = cv2.estimateAffinePartial2D(sources, targets, None, cv2.RANSAC, tolerance)
        if affine is None:
            return None
        return Fit(np.vstack([affine, (0, 0, 1)]), inliers.ravel().astype(bool), complex(*affine[:, 0]))

    def copies(self, pairs: Pairs, image: Array) -> Iterator[Placed]:
        """Each placement that three or more pairs agree on, taking those pairs away in turn."""
        example, sources, targets, weights, turns = pairs
        outline, tolerance = self.outlines[example], self.tolerance * max(1, max(image.shape) / self.LONGEST)
        while len(weights) >= 3:
            if (fit := self.fitted(sources, targets, tolerance)) is None:
                return
            matrix, inliers, turn = fit
            corners = geometry.apply(matrix, outline)
            if not 24 < np.ptp(corners, axis=0).max() < 3 * max(image.shape):
                return
            box = (*corners.min(axis=0), *corners.max(axis=0))
            # As in Lowe's Hough vote, a pair's own turn and scale must agree too.
            agreeing = inliers & ((turns == 0) | (np.abs(turns - turn) < 0.5 * abs(turn)))
            score = weights[agreeing].sum() + 0.1 * weights[inliers].sum()
            yield Placed(self.labels[example], float(score), box, matrix)
            if inliers.sum() < 3:
                return
            sources, targets, weights, turns = (each[~inliers] for each in (sources, targets, weights, turns))

    def detect(self, image: Array) -> list[Placed]:
        """Every placement that no better one overlaps, best first, with no threshold."""
        found = [each for pairs in self.leaders(image, 40) for each in islice(self.copies(pairs, image), 3)]
        return apart(found, self.OVERLAP)


class RootSift(Peer):
    """RootSIFT (Arandjelovic and Zisserman, 2012) in FLANN's randomised k-d trees.

    The contrast threshold is half of OpenCV's, for plain objects. Each neighbour votes by its lead over
    the last of eight: Lowe's ratio test would discard whatever two views or two flavours share.
    """

    tolerance = 6.0
    NEIGHBOURS, TREES, CHECKS = 8, 4, 64

    def _features(self, image: Array, mask: Array | None = None) -> tuple[Array, Array, Array]:
        """Places, sizes and directions as complex numbers, and descriptors."""
        grey, back = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.eye(3)
        if (shrink := self.LONGEST / max(grey.shape)) < 1:
            grey, back = _resampled(grey, round(shrink * grey.shape[1]), round(shrink * grey.shape[0]))
        allowed = None if mask is None else _covered(mask, *grey.shape[::-1]).view(np.uint8)
        keypoints, histograms = cv2.SIFT_create(contrastThreshold=0.02).detectAndCompute(grey, allowed)
        if not keypoints:
            return np.empty((0, 2), np.float32), np.empty(0, complex), np.empty((0, 128), np.float32)
        # OpenCV's doubled first octave puts every keypoint a quarter of a pixel too far right and down.
        places = geometry.apply(back, cv2.KeyPoint_convert(keypoints) - 0.25).astype(np.float32)
        sizes, degrees = np.transpose([(each.size, each.angle) for each in keypoints])
        frames = back[0, 0] * sizes * np.exp(1j * np.radians(degrees))
        return places, frames, np.sqrt(histograms / histograms.sum(axis=1)[:, None])

    def learn(self, images: Sequence[Array], masks: list[Array]) -> None:
        features = [self._features(image, mask) for image, mask in zip(images, masks, strict=True)]
        self.owners = np.concatenate([np.full(len(places), n) for n, (places, *_) in enumerate(features)])
        self.places, self.frames, descriptors = map(np.concatenate, zip(*features, strict=True))
        self.forest = cv2.flann_Index(descriptors, {"algorithm": 1, "trees": self.TREES})

    def leaders(self, image: Array, count: int) -> Iterator[Pairs]:
        places, frames, descriptors = self._features(image)
        if not len(places):
            return
        entries, squares = self.forest.knnSearch(descriptors, self.NEIGHBOURS, params={"checks": self.CHECKS})
        last = np.sqrt(squares[:, -1:])
        leads = last - np.sqrt(squares)
        telling = leads > 0.1 * last
        rows, entries, leads = telling.nonzero()[0], entries[telling], leads[telling]
        owners = self.owners[entries]
        for example in np.bincount(owners, leads).argsort()[::-1][:count].tolist():
            own = owners == example
            learned, seen = entries[own], rows[own]
            yield Pairs(
                example, self.places[learned], places[seen], leads[own], frames[seen] / self.frames[learned]
            )

    def _name(self, image: Array) -> str:
        """The best placed of the leading examples; failing that, the one with the most votes."""
        leaders = list(self.leaders(image, 10))
        placed = [each for pairs in leaders for each in islice(self.copies(pairs, image), 1)]
        if placed:
            return max(placed, key=lambda each: each.score).label
        return self.labels[leaders[0].example if leaders else 0]

    def predict(self, images: Sequence[Array]) -> list[str]:
        return list(map(self._name, images))


class MagsacSift(RootSift):
    """RootSIFT for real scenes, where objects tilt and overlap. MAGSAC++ (Barath et al., 2020) fits an
    affine map to the pairs near each similarity, and that is kept if more pairs follow it.

    MAGSAC by itself does worse, for affine maps and more so for homographies: too few pairs are right.
    """

    OVERLAP = 0.5

    def fitted(self, sources: Array, targets: Array, tolerance: float) -> Fit | None:
        def errors(matrix: Array) -> Array:
            return np.asarray(np.linalg.norm(geometry.apply(matrix, sources) - targets, axis=1))

        rigid = super().fitted(sources, targets, tolerance)
        if rigid is None or rigid.inliers.sum() < 5:
            return rigid
        near = errors(rigid.matrix) < 5 * tolerance
        affine, _ = cv2.estimateAffine2D(sources[near], targets[near], None, cv2.USAC_MAGSAC, tolerance, 300)
        if affine is None:
            return rigid
        matrix = np.vstack([affine, (0, 0, 1)])
        return max(rigid, Fit(matrix, errors(matrix) < tolerance, rigid.turn), key=lambda f: f.inliers.sum())


class Dinov2(Peer):
    """DINOv2-small (Oquab et al., 2023) by its patch tokens, which bear clutter far better than the class
    token. An example scores the mean, over its patches, of their best cosine in the image.

    Examples and close-ups are seen at 224 pixels and larger images at 448, all as they stand. It runs in
    bfloat16 where the CPU has that, and otherwise in float32.
    """

    tolerance = 16.0
    NAME, PATCH, CLOSE_UP = "facebook/dinov2-small", 14, 160

    def __init__(self) -> None:
        import torch
        from transformers import AutoModel

        torch.set_num_threads(1)
        torch.set_grad_enabled(False)
        self.dtype = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
        self.network = AutoModel.from_pretrained(self.NAME, dtype=self.dtype).eval()

    def _tokens(self, pixels: Array) -> Array:
        """At length 1: the class token, then the patches' row by row."""
        import torch

        standard = (pixels - np.float32([123.675, 116.28, 103.53])) / np.float32([58.395, 57.12, 57.375])
        batch = torch.from_numpy(standard).movedim(2, 0).unsqueeze(0).to(self.dtype)
        tokens = self.network(batch).last_hidden_state[0].float()
        return np.asarray(tokens / tokens.norm(dim=1, keepdim=True))

    def class_token(self, image: Array) -> Array:
        """Of the whole picture, at 224 pixels square."""
        pixels, _ = _resampled(image, 16 * self.PATCH, 16 * self.PATCH)
        return kept(f"{self.NAME}/class", lambda each: self._tokens(each)[0].copy(), pixels)

    def _patches(self, image: Array, across: int, mask: Array | None = None) -> tuple[Array, Any]:
        """Their centres and unit tokens, with so many along the longer side."""
        import torch

        rows, columns = (max(1, round(across * side / max(image.shape))) for side in image.shape[:2])
        pixels, back = _resampled(image, self.PATCH * columns, self.PATCH * rows)
        inside = np.ones((rows, columns), bool) if mask is None else _covered(mask, columns, rows)
        centres = geometry.apply(back, (np.argwhere(inside)[:, ::-1] + 0.5) * self.PATCH - 0.5)
        tokens = kept(self.NAME, self._tokens, pixels)[1:][inside.ravel()]
        return centres.astype(np.float32), torch.from_numpy(tokens).to(self.dtype)

    def learn(self, images: Sequence[Array], masks: list[Array]) -> None:
        self.examples = [self._patches(image, 16, mask) for image, mask in zip(images, masks, strict=True)]

    def leaders(self, image: Array, count: int) -> Iterator[Pairs]:
        places, tokens = self._patches(image, 16 if max(image.shape) <= self.CLOSE_UP else 32)
        columns = tokens.T.contiguous()
        scores = np.array([(own @ columns).amax(dim=1).float().mean().item() for _, own in self.examples])
        for example in np.argsort(-scores)[:count].tolist():
            centres, own = self.examples[example]
            cosines, nearest = (own @ columns).float().max(dim=1)
            yield Pairs(
                example, centres, places[nearest.numpy()], cosines.numpy() / len(own), np.zeros(len(own))
            )

    def predict(self, images: Sequence[Array]) -> list[str]:
        return [self.labels[next(self.leaders(image, 1)).example] for image in images]
