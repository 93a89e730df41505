"""Readers for the public data sets, under the folder that GRAPHREC_DATA names (docs/benchmarks.md)."""

import json
import os
import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageOps

from graphrec.arrays import Array
from graphrec.inputs.outlines import Outline


class Shot(NamedTuple):
    """An RGB picture of one object, with its mask."""

    image: Array
    mask: Array


class Annotation(NamedTuple):
    """An object in a photo. The box runs along its outer edges, with pixel centres on whole numbers."""

    label: str
    box: tuple[float, ...]
    outline: Outline | None
    crowd: bool


def folder(name: str) -> Path:
    """A data set's folder."""
    path = Path(os.environ.get("GRAPHREC_DATA", "")) / name
    if not path.is_dir():
        raise SystemExit(f"set GRAPHREC_DATA to a folder that holds {name}/ (see docs/benchmarks.md)")
    return path


def rgb(path: Path) -> Array:
    """An image file, upright."""
    with Image.open(path) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert("RGB"))


@cache
def coil(number: int, degrees: int) -> Shot:
    """A COIL-100 view: objects 1 to 100, every 5 degrees.

    The official set has no masks. They are read from coil-100-masks/ if it is there, and are
    otherwise all that is brighter than the dark background.
    """
    path = folder("coil-100") / f"obj{number}__{degrees}.png"
    image, mask = rgb(path), path.parent.with_name("coil-100-masks") / path.name
    if mask.exists():
        return Shot(image, rgb(mask)[..., 0] > 127)
    from scipy import ndimage

    return Shot(image, ndimage.binary_fill_holes(ndimage.binary_opening(image.max(axis=2) > 45)))


def eth_objects() -> list[tuple[str, str]]:
    """The kind and name of each ETH-80 object, such as ("cow", "cow3"), in order."""
    names = (re.fullmatch(r"([a-z]+)(\d+)", path.name) for path in folder("eth-80").iterdir())
    return [(name[1], name[0]) for name in sorted(filter(None, names), key=lambda n: (n[1], int(n[2])))]


@cache
def eth(name: str) -> list[Shot]:
    """The 41 views of an ETH-80 object, ordered by elevation and azimuth."""
    home = folder("eth-80") / name
    paths = sorted(path for path in home.iterdir() if path.suffix in (".png", ".jpg"))
    return [Shot(rgb(path), rgb(home / "maps" / f"{path.stem}-map.png")[..., 0] > 127) for path in paths]


def labelled(name: str, part: str) -> tuple[list[Array], list[str]]:
    """The images and labels under NAME/PART/LABEL/, where PART is `examples` or `photos`."""
    paths = sorted((folder(name) / part).glob("*/*.jpg"))
    return [rgb(path) for path in paths], [path.parent.name for path in paths]


def annotated(name: str, part: str) -> list[tuple[Array, list[Annotation]]]:
    """The photos of the COCO file scenes/NAME/PART.json, each with its objects.

    Unlike `graphrec.read_examples`, this keeps the objects that are marked `iscrowd`.
    """
    home = folder(f"scenes/{name}")
    document = json.loads((home / f"{part}.json").read_text())
    names = {kind["id"]: kind["name"] for kind in document["categories"]}
    objects: dict[int, list[Annotation]] = {photo["id"]: [] for photo in document["images"]}
    for each in document["annotations"]:
        corner, size = np.reshape(each["bbox"], (2, 2))
        box = tuple((np.concatenate([corner, corner + size]) - 0.5).tolist())
        outline = Outline(tuple(map(tuple, each["segmentation"]))) if each.get("segmentation") else None
        objects[each["image_id"]].append(
            Annotation(names[each["category_id"]], box, outline, bool(each.get("iscrowd")))
        )
    return [(rgb(home / photo["file_name"]), objects[photo["id"]]) for photo in document["images"]]
