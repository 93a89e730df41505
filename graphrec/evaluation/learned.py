"""Tells whether a test image is one that the model learned."""

import os
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from graphrec.api import Cutout, Gallery
from graphrec.errors import InputError
from graphrec.inputs.images import read_image
from graphrec.pipeline.intake import take_examples
from graphrec.pipeline.model import Model
from graphrec.work import Work


def _key(cutout: Cutout) -> bytes:
    return cutout.pixels[len(cutout.pixels) // 2].tobytes()


class Learned:
    """Knows the examples by their files and, for copies under other names, by their pixels."""

    def __init__(self, model: Model) -> None:
        self.blank = replace(model, examples=Gallery())
        self.files = {os.path.realpath(example.source) for example in model.examples if example.source}
        self.cutouts = defaultdict[bytes, list[Cutout]](list)
        for example in model.examples:
            self.cutouts[_key(example.cutout)].append(example.cutout)

    def includes(self, image: str, regions: list[tuple[Any, Any]]) -> bool:
        """`regions` has the mask and the box of each object in the image."""
        if os.path.realpath(image) in self.files:
            return True
        picture = read_image(image)
        for mask, box in regions:
            try:
                (example,) = take_examples(
                    self.blank, [picture], [""], [mask], [box], None, None, work=Work()
                )
            except InputError:
                continue  # what cannot be learned was not
            cutout = example.cutout
            if any(
                np.array_equal(cutout.pixels, known.pixels) for known in self.cutouts.get(_key(cutout), ())
            ):
                return True
        return False
