"""Name the packages that pass a fixed camera. Upright objects of known size need the smallest search."""

import itertools

import numpy as np

import graphrec
from graphrec.demo import drawings

examples = drawings.objects()
passing = ["coffee", "cherry-juice", None, "plum-juice", "sardines"]


def camera():
    """Endless frames in one buffer, as a camera's driver gives them."""
    frame = np.empty((300, 400, 3), np.uint8)
    for label in itertools.cycle(passing):
        frame[:] = 60
        if label:
            drawings.paste(frame, examples[label], (200, 150))
        yield frame


recognizer = graphrec.Recognizer(rotation=0, scale=1).fit(list(examples.values()), list(examples))
for expected, found in zip(passing, recognizer.detect_many(camera()), strict=False):
    print(", ".join(f"{each.label} {each.score:.2f}" for each in found) or "empty belt")
    assert [each.label for each in found] == ([expected] if expected else [])
