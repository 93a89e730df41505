"""The read-out that searches an image densely for each example's edges."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from graphrec.api import (
    Array,
    Candidate,
    Channel,
    Cutout,
    Gallery,
    InputError,
    Lookup,
    Query,
    Readout,
    Search,
    Work,
    number,
)

from ..flat.dense import Bar, Dense, Range
from ..flat.families import families_of
from ..flat.fitting import (
    SAME_POSE,
    Fit,
    Settled,
    distinct,
    fit_of,
    on_whole_pixels,
    polish,
    settle,
    settle_loosely,
    sizes_of,
)
from ..flat.scene import Scene, scene_of
from ..flat.template import Template, template_of, to_anchored
from ..flat.twins import turns_of

BAR_SHARE, LOWEST_BAR = 0.65, 0.2
"""Edges are followed from this share of the threshold, but never from less than that, which chance
reaches."""
GUESSES = 12
"""Where a closed set needs an answer, so many peaks of each missing label are followed whatever they
score."""
REDRAWN = 0.45
"""At another size or in another theme, a screen draws fine edges anew: this share of the bar is asked of
them."""
SAME_THEME, UNHIDDEN = 0.4, 0.45
"""On a screen the coarse edges stay as they are, so the dense search asks for this share of what lies
above the bar too; and needs only that much caution."""
KEPT_SEARCHES = 4
"""Settings for which the turned templates are kept: a closed set needs two."""


@dataclass
class Edges(Readout):
    """Every place where enough of an example's edges lie, at the turns and sizes that are sought.

    Args:
        camera: whether the images come from a camera. Then a fit may stray a little from the search's range,
            and of several good examples of a part only the first is sought.
        bar: the share of its edges that a copy must show; by default, two thirds of the threshold.
    """

    camera: bool = True
    bar: float | None = None

    supplies = frozenset({"places", "rotation", "scale", "edge poses"})
    needs = frozenset({"full-size examples"})
    honours = frozenset({"rotation", "scale", "polarity"})

    def __post_init__(self) -> None:
        if self.bar is not None:
            number("bar", self.bar, LOWEST_BAR, 1)
        self._families: dict[int, tuple[int, ...]] = {}
        self._searches: dict[tuple[object, ...], Dense] = {}

    def learn(self, examples: Gallery, channels: Sequence[Channel], work: Work) -> None:
        if not all(template_of(each.cutout).probes for each in examples):
            raise InputError("an example has no edges")
        self._families = families_of(examples) if self.camera else dict.fromkeys(range(len(examples)), ())
        self._searches = {}

    def propose(self, examples: Gallery, query: Query, lookups: Sequence[Lookup]) -> list[Candidate]:
        scene = scene_of(query)
        bar = self.bar or max(BAR_SHARE * query.search.threshold, LOWEST_BAR)
        found = self._found(examples, query, scene, bar, None)
        labels = {examples.label_of[each.example] for each in found}
        if len(labels) < (query.wanted or 0):
            guesses = self._found(examples, query, scene, LOWEST_BAR, GUESSES)
            found += [each for each in guesses if examples.label_of[each.example] not in labels]
        return sorted(found, key=lambda each: -each.score)

    def _found(
        self, examples: Gallery, query: Query, scene: Scene, bar: float, most: int | None
    ) -> list[Candidate]:
        leaders = list(self._families)

        def follow(item: tuple[int, tuple[Array, Array]]) -> list[Candidate]:
            position, (rough, scores) = leaders[item[0]], item[1]
            cutout = examples[position].cutout
            template = template_of(cutout)
            if query.mask is not None:
                rough, scores = (each[_within(query.mask, template, rough)] for each in (rough, scores))
            if most:
                rough = rough[np.argsort(-scores, kind="stable")[:most]]
            poses, scores, _ = self._settled(
                template, scene, rough, fit_of(cutout, query.search), 0 if most else bar
            )
            order = np.argsort(-scores, kind="stable")
            order = order[distinct(template, poses[order], SAME_POSE)]
            poses, scores = poses[order], scores[order]
            matrices = poses @ to_anchored(cutout)
            family = self._families[position]
            return [
                Candidate(position, score, matrix, score, family)
                for score, matrix in zip(scores.tolist(), matrices, strict=True)
            ]

        peaks = self._dense(examples, query.search, bar).peaks(scene, query.work)
        return [each for some in query.work.map(follow, list(peaks.items())) for each in some]

    def _settled(self, template: Template, scene: Scene, rough: Array, fit: Fit, bar: float) -> Settled:
        if self.camera:
            return settle_loosely(template, scene, rough, fit._replace(turns=True), bar)
        is_redrawn = fit.either or not fit.least == fit.most == 1
        settled = settle(template, scene, rough, fit, bar * (REDRAWN if is_redrawn else 1))
        poses = polish(template, scene, settled.poses, fit)
        return settled._replace(poses=on_whole_pixels(template, poses))

    def _dense(self, examples: Gallery, search: Search, bar: float) -> Dense:
        key, searches = (search.rotation, search.scale, search.polarity, bar), self._searches
        if (dense := searches.get(key)) is None:
            cutouts = [examples[position].cutout for position in self._families]
            ranges = [
                Range(self._rotation(each, search), *sizes_of(each, search), search.polarity == "any")
                for each in cutouts
            ]
            dense = Dense(list(map(template_of, cutouts)), ranges, self._dense_bar(search, bar))
            self._searches = dict([*list(searches.items())[1 - KEPT_SEARCHES :], (key, dense)])
        return dense

    def _dense_bar(self, search: Search, bar: float) -> Bar:
        if self.camera:
            return Bar(bar)
        return Bar(bar + (1 - bar) * SAME_THEME * (search.polarity == "same" and bar > LOWEST_BAR), UNHIDDEN)

    def _rotation(self, cutout: Cutout, search: Search) -> float:
        """A symmetric example need not be turned all the way."""
        order = turns_of(cutout).order if search.rotation else 0
        return min(search.rotation, 180 / order) if order else 0


def _within(mask: Array, template: Template, poses: Array) -> Array:
    """Whether most of each pose's edges lie in a mask."""
    points = poses[:, :2, :2] @ template.probes[0].xy.T + poses[:, :2, 2:]
    x, y = (np.rint(points[:, axis]).astype(int).clip(0, mask.shape[1 - axis] - 1) for axis in (0, 1))
    return np.asarray(mask[y, x].mean(axis=1) >= 0.5)
