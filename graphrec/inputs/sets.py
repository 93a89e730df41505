"""Labelled images from a folder, a CSV manifest or COCO JSON, for learning or for evaluation."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal
from unicodedata import normalize

from graphrec.detection import Label, Pose
from graphrec.errors import InputError
from graphrec.inputs import pairing
from graphrec.inputs.coco import read_coco
from graphrec.inputs.entries import Box, Entry, Listing, counted, refuse
from graphrec.inputs.files import PathLike, find_images, is_image, naming
from graphrec.inputs.folders import files_under, masks_beside, read_folder
from graphrec.inputs.manifests import read_manifest
from graphrec.inputs.outlines import Outline

__all__ = ["ExampleSet", "find_images", "read_examples"]

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


@dataclass(frozen=True)
class ExampleSet:
    """Each list has one entry for each object, so a photo with several objects is listed several
    times. A photo with none is listed once, with the label None. A list that would hold only None
    is None itself."""

    images: list[str]
    labels: list[Label | None]
    masks: list[str | Outline | None] | None
    boxes: list[Box | None] | None
    """Left, top, right and bottom, with pixel centres on whole numbers."""
    poses: list[Pose | None] | None
    categories: dict[str, list[Label | None]] | None
    """A list for each partitioning, coarse to fine."""
    layout: str
    """What was found, in one line."""
    crowds: dict[str, list[tuple[Label, Box]]] = field(default_factory=dict)
    """For each photo that has any, its crowd regions. What is found there counts neither way."""
    left_out: list[str] = field(default_factory=list)
    """With `skip_bad`, the faults of the rows or annotations that could not be read."""

    def unlabelled(self) -> list[str]:
        """A fault for each missing label. Among boxed photos that is none: the photo shows no object."""
        pairs = zip(self.images, self.labels, strict=True) if self.boxes is None else ()
        return [f"{image} has no label" for image, label in pairs if label is None]

    def fit_arguments(self, skip_unlabelled: bool = False) -> dict[str, Any]:
        """The keywords of `Recognizer.fit`. Among boxed photos, those without objects are left out;
        in any other set, a missing label is a fault, unless it is to be skipped."""
        rows = [row for row, label in enumerate(self.labels) if label is not None]
        if not skip_unlabelled:
            refuse(self.unlabelled())

        def taken(values: list[Any] | None) -> list[Any] | None:
            return values and [values[row] for row in rows]

        arguments = {
            name: taken(getattr(self, name)) for name in ("images", "labels", "masks", "boxes", "poses")
        }
        categories = {name: taken(values) for name, values in (self.categories or {}).items()}
        return {**arguments, "categories": categories or None}


def read_examples(path: PathLike, masks: PathLike | None = None, skip_bad: bool = False) -> ExampleSet:
    """Read a folder, a CSV manifest, a COCO file or one image. `masks` is a folder of masks that are
    named after their images. Images that are missing or damaged are reported when they are used."""
    source, mask_folder = Path(path), None if masks is None else Path(masks)
    if mask_folder and not os.path.isdir(mask_folder):  # noqa: PTH112
        raise InputError(f"{mask_folder}: there is no such folder of masks")
    with naming(os.fspath(path)):
        if os.path.isdir(path):  # noqa: PTH112
            listing = read_folder(source, mask_folder)
            if not (mask_folder or any(entry.mask for entry in listing.entries)):
                mask_folder = masks_beside(source)
        else:
            listing = _read_file(source)
        if not (skip_bad and listing.entries):
            refuse(listing.faults)
        if not listing.entries:
            raise InputError("; ".join(["it lists no examples", *listing.remarks]))
        if mask_folder and not _add_masks(listing, mask_folder) and masks is not None:
            raise InputError(f"no mask in {mask_folder} is named after one of its images")
    return _as_set(listing)


def _read_file(path: Path) -> Listing:
    if path.suffix.lower() in WORKBOOKS:
        raise InputError('a workbook cannot be read: save it as "CSV UTF-8"')
    if path.suffix.lower() == ".json":
        return read_coco(path)
    return Listing("one file", [Entry(str(path), path.stem)]) if is_image(path) else read_manifest(path)


def _add_masks(listing: Listing, folder: Path) -> bool:
    images = [Path(image) for image in dict.fromkeys(entry.image for entry in listing.entries)]
    taken = {os.path.realpath(image) for image in images if os.path.lexists(image)}
    masks = [mask for mask in files_under(folder) if os.path.realpath(folder / mask) not in taken]
    found = pairing.match(images, masks)
    for entry in listing.entries:
        if mask := found.get(Path(entry.image)):
            entry.mask = str(folder / mask)
    if found:
        listing.remarks.append(f"masks from {folder}")
    return bool(found)


def _one_spelling(values: list[Label | None]) -> list[Label | None]:
    """Unicode has two encodings of `é`. Values that differ only in that take the form of the first."""
    first: dict[str, str] = {}
    return [
        first.setdefault(normalize("NFC", each), each) if isinstance(each, str) else each for each in values
    ]


def _as_set(listing: Listing) -> ExampleSet:
    entries = listing.entries
    labels = _one_spelling([entry.label for entry in entries])
    empty = labels.count(None)
    facts = [f"{counted(len(entries) - empty, 'example')} of {counted(len(set(labels) - {None}), 'label')}"]

    def column(name: Literal["mask", "box", "pose"]) -> list[Any] | None:
        values = [getattr(entry, name) for entry in entries]
        count = len(values) - values.count(None)
        facts.extend([f"{count} with a {name}"] if count else [])
        return values if count else None

    masks, boxes, poses = column("mask"), column("box"), column("pose")
    names = dict.fromkeys(
        n for entry in entries for n, value in entry.categories.items() if value is not None
    )
    order = [name for name in next((e.categories for e in entries if e.categories), {}) if name in names]
    categories = {name: _one_spelling([entry.categories.get(name) for entry in entries]) for name in order}
    facts += [f"categories by {' > '.join(order)}"] if order else []
    facts += [f"{counted(empty, 'image')} without a label"] if empty else []
    layout = "; ".join([f"{listing.layout}: {', '.join(facts)}", *listing.remarks])
    crowds: dict[str, list[tuple[Label, Box]]] = {}
    for crowd in listing.crowds:
        if crowd.label is not None and crowd.box:
            crowds.setdefault(crowd.image, []).append((crowd.label, crowd.box))
            boxes = boxes or [None] * len(entries)
    images = [entry.image for entry in entries]
    return ExampleSet(images, labels, masks, boxes, poses, categories or None, layout, crowds, listing.faults)
