"""Training pairs: the real vote and elastic match run on generated scenes, and their candidates are kept."""

import warnings
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from graphrec_plugins.verifiers import judge
from graphrec_plugins.verifiers.judge import SIDES, Judge
from graphrec_plugins.verifiers.templates import Templates, make_sample
from graphrec_plugins.verifiers.trials import HOPELESS, PLANS

from graphrec import GraphrecError, Recognizer
from graphrec.api import Candidate, Cutout, Query
from graphrec.arrays import LUMA, Array
from graphrec.inputs.images import read_image
from graphrec.work import Work
from graphrec_ext import elastic
from graphrec_ext.judge import weigh
from training.truth import Truth
from training.world.chance import Chance
from training.world.scenes import THEMES, Lesson, Scene, World
from training.world.supplies import Supplies

TO_PLANES = np.array([LUMA, np.subtract((1, 0, 0), LUMA), np.subtract((0, 0, 1), LUMA)], np.float32)
TO_RGB = np.linalg.inv(TO_PLANES)
SEEN, MATCHED, AT_RANDOM = 160, 22, 3
"""Of a scene's candidates: so many get a glance, the likeliest wrong ones a match, and a few others too."""
EACH_COPY = 4
"""Candidates kept for each copy of a thing that fit it; as many again of its look-alikes."""


class Subject:
    """An example as the judge sees it."""

    def __init__(self, lesson: Lesson, cutout: Cutout, colour: bool, teacher: Judge | None) -> None:
        self.lesson, self.cutout, self.colour, self.square = lesson, cutout, colour, judge.square_of(cutout)
        self.frame, self.outline = judge.frame_of(cutout, self.square, colour), lesson.placed.outline()
        self.patches = [judge.example_patch(cutout, self.square, side, colour) for side in SIDES.values()]
        self.pattern = judge.pattern_of(cutout, self.frame, self.patches[1])
        self.samples = [make_sample(cutout, network, colour) for network in teacher or ()]


class Harvest:
    """Pairs from a run of worlds. With a teacher, wrong candidates are kept by how far they fool it."""

    def __init__(self, teacher: Judge | None) -> None:
        self.teacher, self.columns = teacher, defaultdict[str, list](list)

    def visit(self, world: World) -> None:
        if (recognizer := taught(world)) is None:
            return
        colour = not (world.grey_lessons or world.grey_scenes)
        subjects = [
            Subject(lesson, example.cutout, colour, self.teacher)
            for lesson, example in zip(world.lessons, recognizer.model_.examples, strict=True)
        ]
        first, templates = len(self.columns["body"]), Templates()
        for subject in subjects:
            for name, patch in zip(SIDES, subject.patches, strict=True):
                self.columns[f"{name} example"].append(_as_bytes(patch))
            self.columns["body"].append(Truth.body_of(subject.lesson, subject.square))
        scenes = [world.scene() for _ in range(3 + len(subjects) // 7)]
        for scene in scenes:
            query = query_of(recognizer, scene)
            candidates = list(recognizer.model_.propose(query, recognizer.model_.look_up(query))[:SEEN])
            if candidates:
                self._reap(world, scene, query, candidates, subjects, templates, first)
            world.clear_away(scene)

    def _reap(
        self,
        world: World,
        scene: Scene,
        query: Query,
        candidates: list[Candidate],
        subjects: list[Subject],
        templates: Templates,
        first: int,
    ) -> None:
        rng, truth = world.rng, Truth(scene, world.families, world.light)
        votes = np.array([each.votes for each in candidates])
        lone = np.array(world.views == 1)
        raw = judge.evidence_of(votes, 0, judge.RAW, lone)
        order = np.arange(len(candidates))
        if self.teacher:
            samples = [subjects[each.example].samples[0] for each in candidates]
            odds = weigh(samples, query.mipmap, np.array([each.matrix for each in candidates]), raw)[0]
            order = np.argsort(-odds - rng.normal(0, 0.7, len(odds)))
        for rank, row in enumerate(_chosen(rng, order, candidates, subjects, truth)):
            candidate, subject = candidates[row], subjects[candidates[row].example]
            match, fitted = elastic.Match(candidate.matrix), judge.COARSE
            elastic.match(
                [templates.get(subject.cutout, templates.level(subject.cutout, 0, 0), subject.colour)],
                query.mipmap,
                [match],
                6,
                *PLANS[fitted],
            )
            if not match.folded and match.similarity > HOPELESS and rng.hit(1.3 * match.similarity - 0.2):
                level, fitted = templates.level(subject.cutout, match.scale, 2), judge.FINE
                elastic.match(
                    [templates.get(subject.cutout, level, subject.colour)],
                    query.mipmap,
                    [match],
                    8,
                    *PLANS[fitted],
                )
            if match.folded:
                continue
            matrix, evidence = (
                match.matrix,
                judge.evidence_of(votes[row : row + 1], match.similarity, fitted + 2 * match.coherence, lone),
            )
            label = truth.label(subject.lesson, subject.outline, subject.square, matrix, subject.colour)
            fooled = 1.0 if rank < 12 or rank >= MATCHED else 0.4
            if self.teacher:
                odds = weigh(subject.samples[1:], query.mipmap, matrix[None], evidence)[0][0]
                fooled = 0.12 + 6 * abs(1 / (1 + np.exp(-odds)) - label.right)
            if label.is_fair and rng.hit(fooled + 0.6 * label.right):
                cells, sums = subject.pattern.agreement(query.mipmap, matrix)
                row_of = {
                    "example": first + candidate.example,
                    "glance": _as_bytes(subject.frame.patch(query.mipmap, candidate.matrix, SIDES["glance"]))[
                        [0, 1, 2, 4]
                    ],
                    "look": _as_bytes(subject.frame.patch(query.mipmap, matrix, SIDES["look"]))[[0, 1, 2, 4]],
                    "glance facts": subject.frame.facts(candidate.matrix, raw[row]),
                    "look facts": subject.frame.facts(matrix, evidence[0]),
                    "detail": cells.transpose(2, 0, 1),
                    "detail sums": sums,
                    "answers": np.float32([label.right, label.aligned]),
                    "verdicts": label.verdicts,
                    "drift": np.float32(label.drift),
                    "theme": list(THEMES).index(world.name),
                }
                for name, value in row_of.items():
                    self.columns[name].append(value)


def save(path: Path, **arrays: Any) -> None:
    """A file that is either whole or missing."""
    with path.with_suffix(".partial").open("wb") as file:
        np.savez(file, **arrays)
    path.with_suffix(".partial").rename(path)


def taught(world: World, **settings: Any) -> Recognizer | None:
    """A recogniser that has learned a world's lessons in order; None if one of them shows nothing."""
    columns = [[getattr(each, name) for each in world.lessons] for name in ("image", "mask", "box")]
    try:
        with warnings.catch_warnings(action="error", category=UserWarning):
            recognizer = Recognizer(verifier="none", workers=1, **settings)
            return recognizer.fit(columns[0], range(len(world.lessons)), *columns[1:])
    except (GraphrecError, UserWarning):
        return None


def query_of(recognizer: Recognizer, scene: Scene) -> Query:

    return Query(read_image(scene.image), None, recognizer.model_.reach, Work(), None)


def _chosen(
    rng: Chance, order: Array, candidates: list[Candidate], subjects: list[Subject], truth: Truth
) -> list[int]:
    """The likeliest candidates, with a few for every copy of a thing however unlikely they seem."""
    taken, chosen, strays = Counter[tuple[int, bool]](), [], []
    for row in order.tolist():
        subject = subjects[candidates[row].example]
        key = truth.aim(subject.lesson, subject.outline, candidates[row].matrix)
        if key is None:
            strays.append(row)
        elif taken[key] < EACH_COPY:
            taken[key] += 1
            chosen.append(row)
    spare = rng.permutation(strays[MATCHED:])[:AT_RANDOM].tolist()
    return [*strays[:MATCHED], *chosen, *spare]


def _as_bytes(patch: Array) -> Array:
    """With RGB in place of the colour planes."""
    patch = patch.copy()
    patch[:3] = (TO_RGB @ patch[:3].reshape(3, -1)).reshape(patch[:3].shape)
    return (255 * patch.clip(0, 1) + 0.5).astype(np.uint8)


def harvest(seeds: range, supplies: Supplies, teacher: Judge | None, path: Path) -> None:
    """Write the pairs of some worlds. The same seeds, supplies and teacher give the same file."""
    cv2.setNumThreads(1)
    supplies.leftovers.clear()
    pairs = Harvest(teacher)
    for seed in seeds:
        pairs.visit(World(seed, supplies))
    save(path, **pairs.columns)
