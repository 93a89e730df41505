"""The checks of view makers, read-outs and verifiers. Each tries the part in `Recognizer(**keywords)`."""

import copy
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from graphrec.api import Array, Readout, Stage, Verifier, ViewMaker
from graphrec.demo import drawings
from graphrec.pipeline.checks import checked_candidates
from graphrec.recognizer import Recognizer, load
from graphrec.testing.rules import checked_name, fresh, rule

LABELS = ["mint-tea", "sardines", "coffee"]
SIDE, SHIFT = 128, 40


def check_view_maker(views: ViewMaker, **keywords: Any) -> None:
    """Check answers, odd images, threads, saving, adding and forgetting."""
    _check("views", views, keywords)


def check_readout(readout: Readout, **keywords: Any) -> None:
    """The same for a read-out."""
    _check("readout", readout, keywords)


def check_verifier(verifier: Verifier, **keywords: Any) -> None:
    """The same for a verifier, and that it leaves the read-out's candidates as they are."""
    _check("verifier", verifier, keywords)


def _check(kind: str, part: Stage, keywords: dict[str, Any]) -> None:
    name, examples = checked_name(kind, part), list(map(_example, LABELS))
    images = [np.pad(each, ((0, 0), (SHIFT, 0), (0, 0))) for each in examples]
    settings: dict[str, Any] = {**keywords, kind: fresh(part), "workers": 1}

    def answers(recognizer: Recognizer) -> list[Any]:
        return [(recognizer.detect(image), recognizer.rank(image, n=2)) for image in images]

    with rule(name, "learns examples, and gives candidates that exist, with scores from 0 to 1"):
        recognizer = Recognizer(**settings).fit(examples, LABELS)
        model, trace, before = recognizer.model_, recognizer.trace(images[0]), answers(recognizer)
        checked_candidates([*trace.proposed, *trace.verified], kind, name, len(examples))
    with rule(name, "names and places a shifted copy, and a turned one if all supply `rotation`"):
        places = model.verifier is not None or "places" in model.readout.supplies
        parts = [*model.stages, *(memory for channel in model.channels for memory in channel.memories)]
        turns = model.reach.rotation >= 90 and all("rotation" in each.supplies for each in parts)
        for label, image in zip(LABELS, images, strict=True):
            for quarters, centre in [(0, (SIDE / 2 + SHIFT, SIDE / 2)), (1, (SIDE / 2, SIDE / 2))][
                : 1 + turns
            ]:
                (found,) = recognizer.rank(np.rot90(image, quarters))
                assert found.label == label and found.score > 0
                assert not places or np.hypot(*np.subtract(found.center, centre)) < SIDE / 16
    with rule(name, "leaves the read-out's candidates as they are"):
        again = model.propose(trace.query, trace.lookups)
        for ours, theirs in zip(trace.proposed, again, strict=True):
            assert ours.score == theirs.score and np.array_equal(ours.matrix, theirs.matrix)
    with rule(name, "takes grey, blank and tiny images"):
        for image in (images[0][..., 1], np.zeros((96, 96), np.uint8), images[0][60:61, 100:102]):
            recognizer.detect(image), recognizer.rank(image)
    with rule(name, "answers the same every time, on any number of workers"):
        threaded = Recognizer(**settings).set_params(workers=4).fit(examples, LABELS)
        assert answers(threaded) == before and list(threaded.detect_many(images)) == [x for x, _ in before]
    with rule(name, "answers the same after saving and loading"), tempfile.TemporaryDirectory() as folder:
        recognizer.save(Path(folder, "model.grec"))
        assert answers(load(Path(folder, "model.grec"), workers=1)) == before
    with rule(name, "forgets and learns in a shallow copy, and leaves the original answering as before"):
        changed = copy.copy(recognizer).forget(LABELS[0]).partial_fit(examples[:1], LABELS[:1])
        assert changed.predict(images).tolist() == LABELS and answers(recognizer) == before


def _example(label: str) -> Array:
    """RGBA, with the object in the middle."""
    rgba, canvas = drawings.objects()[label], np.zeros((SIDE, SIDE, 3), np.uint8)
    drawings.paste(canvas, rgba, (SIDE / 2, SIDE / 2), 0, 0.8 * SIDE / max(rgba.shape[:2]))
    return np.dstack([canvas, canvas.any(axis=2) * np.uint8(255)])
