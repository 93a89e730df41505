"""Where the COCO files of labelling programs mean something other than they say."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import numpy as np

from graphrec import geometry
from graphrec.arrays import Array
from graphrec.errors import InputError
from graphrec.inputs.files import folded

UPLOAD_FOLDER = re.compile(r"(^|[/\\])upload[/\\]\d+[/\\][^/\\]+$")
UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")
"""Label Studio puts this before the name of each file that it takes in."""
ELSEWHERE = re.compile(r"[/\\]|\.\.[/\\]|\w+:[/\\]")
"""The start of a path that holds only on the machine that wrote it."""


def is_label_studio(document: dict[str, Any]) -> bool:
    """It signs its files; failing that, its paths give it away."""
    about = document.get("info")
    return (isinstance(about, dict) and about.get("contributor") == "Label Studio") or any(
        UPLOAD_FOLDER.search(str(photo["file_name"])) for photo in document["images"]
    )


def spellings(names: Collection[str], label_studio: bool) -> dict[str, list[str]]:
    """For each file name: itself, then without its folders, then as it was before its upload.
    A spelling that two names would share is empty, as is one that does not apply."""

    def of(name: str) -> list[str]:
        bare = re.split(r"[/\\]", name)[-1]
        if label_studio:
            return [name, bare, UPLOAD_PREFIX.sub("", unquote(bare))]
        return [name, bare if ELSEWHERE.match(name) else "", ""]

    found = {name: of(name) for name in names}
    uses = Counter(key for each in found.values() for key in set(map(folded, each)))
    return {
        name: [name, *(each if uses[folded(each)] == 1 else "" for each in others)]
        for name, (_, *others) in found.items()
    }


@dataclass(frozen=True)
class StatedSize:
    """A photo's size in its label file. Labels drawn at another size would mark the wrong thing."""

    size: tuple[float, float] | None
    as_stored: bool
    """Label Studio shows a photo upright, but states its size before the EXIF turn."""

    @classmethod
    def of(cls, photo: dict[str, Any], label_studio: bool) -> "StatedSize":
        with suppress(KeyError, TypeError, ValueError, OverflowError):  # the size is optional
            size = float(photo["width"]), float(photo["height"])
            return cls(size if all(size) else None, label_studio)
        return cls(None, label_studio)

    def stretch(self, image: str) -> tuple[float, float]:
        """The factors from the stated size to the upright one. Raises if it is another photo's size."""
        from graphrec.inputs.decoding import stored_size

        if self.size is None:
            return 1, 1
        try:
            stored, sideways = stored_size(image)
        except InputError:
            return 1, 1  # a bad file is reported when it is read
        width, height = stored[::-1] if sideways else stored
        if self.size not in ((width, height), self.as_stored and stored):
            stated = "{:g} x {:g}".format(*self.size)
            raise InputError(f"{image} is {width} x {height} when upright, but was labelled as {stated}")
        return width / self.size[0], height / self.size[1]


def _cvat_attributes(annotation: dict[str, Any]) -> dict[str, Any]:
    attributes = annotation.get("attributes")
    return attributes if isinstance(attributes, dict) else {}


def is_crowd(annotation: dict[str, Any]) -> bool:
    """CVAT sets `iscrowd` on all that it stores as run lengths: brush masks and ellipses.
    It gives every shape the attribute `occluded`."""
    brushed = "occluded" in _cvat_attributes(annotation) and isinstance(annotation.get("segmentation"), dict)
    return annotation.get("iscrowd") in (1, "1") and not brushed


def turned_corners(annotation: dict[str, Any], bbox: tuple[float, ...]) -> Array | None:
    """(4, 2) for a rectangle that CVAT gives before its turn, which is clockwise about its centre."""
    try:
        degrees = float(_cvat_attributes(annotation).get("rotation", 0)) % 360
    except (TypeError, ValueError, OverflowError):  # someone's own attribute of that name
        return None
    if not 0 < degrees < 360:
        return None
    half = np.array(bbox[2:]) / 2
    corners = geometry.apply(geometry.turn(-degrees), geometry.rectangle(np.array([-half, half])))
    return np.round(corners + bbox[:2] + half, 6)
