"""The parts and screen presets beside cv2.matchTemplate, on one thread.

OpenCV gets grey bytes and examples that are ready-made, and stops at its map of scores: it picks no peaks,
refines no pose and compares no colours. It runs in two ways. One is a single upright pass for each
example. The other is the first step of a pyramid search: on the smallest level where an example keeps 12
px, at every turn and size that graphrec searches. graphrec's time is all of `detect`, from the image as it
was read.
"""

import json
import math
import statistics
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
from PIL import Image

import graphrec
from graphrec.arrays import Array

from .compare import isolated, parser_of, print_head, print_row
from .datasets import folder
from .limits import seconds

SMALLEST, STEP, ROUNDS = 12, 1.5, 5
Job = tuple[str, list[Array], Array, dict[str, Any]]


def jobs() -> Iterator[Job]:
    for name, rotation in (("leds", 180), ("leds", 0), ("clips", 180), ("gaps", 180)):
        example, frame = (
            np.array(Image.open(folder("parts") / f"{name}{end}.png")) for end in ("-example", "")
        )
        yield (
            f"{name}, {'any turn' if rotation else 'upright'}",
            [example],
            frame,
            {"preset": "parts", "rotation": rotation},
        )
    light, large = (np.array(Image.open(folder("screens") / f"{name}.png")) for name in ("light", "large"))
    boxes = json.loads((folder("screens") / "truth.json").read_text())["light"].values()
    crops = [light[top:bottom, left:right] for left, top, right, bottom in boxes]
    yield "one icon", crops[8:9], light, {"preset": "screen"}
    yield "40 icons and buttons", crops[:40], light, {"preset": "screen"}
    yield "one icon, 75% to 200%", crops[8:9], large, {"preset": "screen", "scale": (0.75, 2)}


def grey(image: Array) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def variants(example: Array, settings: dict[str, Any]) -> Iterator[tuple[int, Array]]:
    """Each turn and size of an example, with its level. A corner moves STEP pixels between neighbours."""
    low, high = settings.get("scale", (1, 1))
    for scale in np.geomspace(low, high, 1 + math.ceil(math.log(high / low) * SMALLEST / STEP)):
        level = max(0, int(math.log2(scale * min(example.shape) / SMALLEST)))
        small = cv2.resize(
            example, None, fx=scale / 2**level, fy=scale / 2**level, interpolation=cv2.INTER_AREA
        )
        height, width = small.shape
        turns = math.ceil(math.pi * math.hypot(height, width) / STEP) if settings.get("rotation") else 1
        for angle in np.arange(turns) * 360 / turns:
            matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle, 1)
            yield level, cv2.warpAffine(small, matrix, (width, height), borderMode=cv2.BORDER_REPLICATE)


def passes(image: Array, templates: list[tuple[int, Array]]) -> None:
    levels = [image]
    for level, template in templates:
        while len(levels) <= level:
            levels.append(cv2.pyrDown(levels[-1]))
        cv2.matchTemplate(levels[level], template, cv2.TM_CCOEFF_NORMED)


def milliseconds(work: Callable[[], object]) -> float:
    return 1000 * statistics.median(seconds(work) for _ in range(ROUNDS))


def table() -> None:
    cv2.setNumThreads(1)
    print_head("Job", "Found", "graphrec, ms", "One upright pass", "Top of a pyramid")
    for name, examples, image, settings in jobs():
        recognizer = graphrec.Recognizer(workers=1, **settings).fit(examples, range(len(examples)))
        count, ours = len(recognizer.detect(image)), milliseconds(partial(recognizer.detect, image))
        upright = [(0, grey(each)) for each in examples]
        coarse = [variant for each in examples for variant in variants(grey(each), settings)]
        theirs = [milliseconds(partial(passes, grey(image), each)) for each in (upright, coarse)]
        print_row(name, count, f"{ours:.1f}", *(f"{each:,.0f} ms, {each / ours:.1f}x" for each in theirs))


if __name__ == "__main__":
    parser_of(__doc__).parse_args()
    isolated(table)
