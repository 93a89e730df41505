"""Example sets whose labels are the names of folders or files."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from graphrec.errors import InputError
from graphrec.inputs import pairing
from graphrec.inputs.entries import Entry, Listing, counted, refuse
from graphrec.inputs.files import SYSTEM_FOLDERS, walk

TURNTABLE = re.compile(r"(.+)__(\d{1,3})")
"""COIL-100's file names: the object, two underscores and the angle."""


def files_under(folder: Path) -> list[Path]:
    """The images under a folder, relative to it."""
    files = [Path(path) for path in walk(str(folder))]
    refuse([f"the folder {path} cannot be listed" for path in files if os.path.isdir(path)])  # noqa: PTH112
    return [path.relative_to(folder) for path in files]


def masks_beside(folder: Path) -> Path | None:
    """`parts-masks` or `parts_masks` for `parts`; `masks` for `images`."""
    whole = folder.resolve()
    names = [f"{whole.name}{joint}masks" for joint in "-_"]
    if pairing.IMAGE_FOLDER.fullmatch(whole.name):
        names += ["masks", "Masks"]
    return next((whole.parent / name for name in names if (whole.parent / name).is_dir()), None)


def read_folder(root: Path, mask_folder: Path | None) -> Listing:
    """The examples under a folder. Whatever lies in `mask_folder` is left to the caller."""
    files = files_under(root)
    if mask_folder and root.resolve() in mask_folder.resolve().parents:
        inner = mask_folder.resolve().relative_to(root.resolve())
        files = [file for file in files if inner not in file.parents]
    images, masks, strays = pairing.split(root, files)
    if not images:
        raise InputError("it holds only masks" if files else "it holds no images")
    if strays and (bare := [image for image in images if image not in masks]) and not mask_folder:
        refuse(
            [f"the mask {stray} matches no image: name it after one, such as {bare[0]}" for stray in strays]
        )

    folders = [
        tuple(n for n in image.parent.parts if not pairing.IMAGE_FOLDER.fullmatch(n)) for image in images
    ]
    listing = _by_folder(images, folders) if any(folders) else _by_file_name(images)
    for entry, image in zip(listing.entries, images, strict=True):
        entry.image, entry.mask = str(root / image), str(root / masks[image]) if image in masks else None
    if strays:
        listing.remarks.append(f"passed over {counted(len(strays), 'mask')} without an image")
    if any(folders):
        used = {file.parts[0] for file in files} | SYSTEM_FOLDERS
        unused = [p.name for p in root.glob("[!.]*/") if p.name not in used and not _same(p, mask_folder)]
        listing.remarks += [f"no images in {', '.join(sorted(unused))}"] if unused else []
    else:
        tables = sorted(p.name for p in root.glob("[!.]*") if p.suffix.lower() in (".csv", ".json"))
        listing.remarks += [f"to take the labels from {name}, name that file" for name in tables[:1]]
    return listing


def _same(folder: Path, other: Path | None) -> bool:
    return other is not None and folder.samefile(other)


def _by_file_name(images: Sequence[Path]) -> Listing:
    views = [view for image in images if (view := TURNTABLE.fullmatch(image.stem))]
    if len(views) == len(images) > len({view[1] for view in views}):
        return Listing("files named LABEL__POSE", [Entry("", view[1], pose=float(view[2])) for view in views])
    return Listing("one file per label", [Entry("", image.stem) for image in images])


def _by_folder(images: Sequence[Path], folders: Sequence[tuple[str, ...]]) -> Listing:
    """The innermost folder is the label, and those above it are its categories."""
    places = [place or (image.stem,) for image, place in zip(images, folders, strict=True)]
    depth = max(map(len, places))
    labels = _names(places)
    levels = {f"level{level}": _names([place[:level] for place in places]) for level in range(1, depth)}
    entries = [
        Entry("", label, categories={name: values[row] for name, values in levels.items()})
        for row, label in enumerate(labels)
    ]
    loose = sum(not place for place in folders)
    remarks = [f"{counted(loose, 'loose file')} labelled by name"] if loose else []
    return Listing("nested folders" if levels else "one folder per label", entries, remarks)


def _names(places: Sequence[tuple[str, ...]]) -> list[str]:
    """Each folder's own name, or its path where two folders share a name."""
    sharing = defaultdict(set)
    for place in places:
        sharing[place[-1]].add(place)
    return [place[-1] if len(sharing[place[-1]]) == 1 else "/".join(place) for place in places]
