"""Tells masks from images, and finds the image of each."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from graphrec.errors import InputError
from graphrec.inputs.entries import refuse
from graphrec.inputs.files import folded
from graphrec.inputs.images import read_image

_MASK = r"(?:masks?|maps?|mattes?|segs?|segmentations?|alpha)"
_IMAGE = r"(?:images?|imgs?|jpegimages)"
MASK_WORD = re.compile(rf"(?:^|[-_. ]){_MASK}$|^{_MASK}(?:[-_. ]|(?=\d))")
IMAGE_WORD = re.compile(rf"(?:^|[-_. ]){_IMAGE}$|^{_IMAGE}(?:[-_. ]|(?=\d))")
IMAGE_FOLDER = re.compile(_IMAGE, re.IGNORECASE)

Key = tuple[str, ...]
"""A file's folders and then its name, folded."""


def _folders(names: Iterable[str]) -> list[str]:
    return [folded(name) for name in names if not IMAGE_FOLDER.fullmatch(name)]


def _image_keys(path: Path) -> list[Key]:
    """`a.jpg` may have the mask `a.png` or `a.jpg.png`; `img_1.jpg` may have `mask_1.png`."""
    folders, stem = _folders(path.parent.parts), folded(path.stem)
    return [(*folders, name) for name in (stem, folded(path.name), IMAGE_WORD.sub("", stem, 1))]


def _mask_keys(path: Path) -> list[Key]:
    """Where a mask's image would be, the most literal reading first."""
    folders, stem = _folders(path.parent.parts), folded(path.stem)
    places = [folders] + [
        [*folders[:level], *filter(None, [MASK_WORD.sub("", name, 1)]), *folders[level + 1 :]]
        for level, name in enumerate(folders)
        if MASK_WORD.search(name)
    ]
    stems = [stem, *(stem[: word.start()] + stem[word.end() :] for word in MASK_WORD.finditer(stem))]
    return [(*place, name) for place in places for name in dict.fromkeys(stems)]


def _index(images: Iterable[Path], endings: bool) -> dict[Key, list[Path]]:
    """The images under each key. With `endings`, under every ending of it too."""
    keys = {image: _image_keys(image) for image in images}
    index: dict[Key, list[Path]] = {}
    for reading in range(3):
        found = defaultdict(list)
        for image, each in keys.items():
            for start in range(len(each[reading]) if endings else 1):
                found[each[reading][start:]].append(image)
        index = {**found, **index}
    return index


def is_two_tone(path: Path) -> bool:
    """Whether nearly every pixel is at the darkest or the brightest level, as in a mask."""
    try:
        level = read_image(path).pixels[::2, ::2].max(axis=2)
    except InputError:
        return False
    low, high = int(level.min()), int(level.max())
    margin = (high - low) / 8
    return bool(np.mean((level <= low + margin) | (level >= high - margin)) > 0.95)


def is_photo(path: Path) -> bool:
    """Whether it is opaque and has many colours, as no mask does."""
    try:
        picture = read_image(path, lambda size: max(size) / 256)
    except InputError:
        return False
    if picture.alpha is not None or picture.pixels.shape[2] == 1:
        return False
    step = max(picture.pixels.shape) // 256 + 1
    colours = np.sort(np.bincount((picture.pixels[::step, ::step] // 16 @ [256, 16, 1]).ravel()))
    return bool(colours[-16:].sum() < 0.9 * colours.sum())


def split(root: Path, files: Sequence[Path]) -> tuple[list[Path], dict[Path, Path], list[Path]]:
    """Sort the files under a root into images, the mask of each, and masks without an image.

    A name alone does not make a mask, since `face_mask.jpg` may be a product: the file must have an
    image to go with and be no photo, or else look just like a mask. Paths are relative to the root.
    """
    index, masks, strays, pairs = _index(files, endings=False), set(), [], []
    for file in files:
        own, *elsewhere = _mask_keys(file)
        owners = next((found for key in elsewhere if (found := index.get(key))), [])
        if not owners and file.suffix.lower() not in (".jpg", ".jpeg"):
            owners = [other for other in index[own] if other.suffix.lower() in (".jpg", ".jpeg")]
            owners = owners if owners and is_two_tone(root / file) else []
        if owners and not is_photo(root / file):
            masks.add(file)
            pairs += [(owner, file) for owner in owners]
        elif elsewhere and is_two_tone(root / file):
            masks.add(file)
            strays.append(file)
    images = [file for file in files if file not in masks]
    more, strays = _by_ending(images, strays)
    return images, _one_each([pair for pair in pairs if pair[0] not in masks] + more), strays


def match(images: Sequence[Path], masks: Sequence[Path]) -> dict[Path, Path]:
    """Each image's mask, out of files that are known to be masks and are relative to their folder."""
    return _one_each(_by_ending(images, masks)[0])


def _by_ending(images: Sequence[Path], masks: Sequence[Path]) -> tuple[list[tuple[Path, Path]], list[Path]]:
    """Pair each mask with the image whose path ends as its own does; and give those left over."""
    index, pairs, strays, faults = _index(images, endings=True) if masks else {}, [], [], []
    for mask in masks:
        owners = next((index[key] for key in _mask_keys(mask) if key in index), [])
        if len({owner.parent for owner in owners}) > 1:
            faults.append(f"the mask {mask} could belong to {owners[0]} or to {owners[-1]}")
        pairs += [(owner, mask) for owner in owners]
        strays += [] if owners else [mask]
    refuse(faults)
    return pairs, strays


def _one_each(pairs: Sequence[tuple[Path, Path]]) -> dict[Path, Path]:
    chosen: dict[Path, Path] = {}
    refuse(
        [
            f"{image} has two masks, {chosen[image]} and {mask}"
            for image, mask in pairs
            if chosen.setdefault(image, mask) != mask
        ]
    )
    return chosen
