"""Example sets in COCO's JSON: objects boxed or outlined in photos."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from graphrec.arrays import Array
from graphrec.detection import Label
from graphrec.errors import InputError
from graphrec.inputs import exporters
from graphrec.inputs.entries import Box, Entry, Finder, Listing, counted
from graphrec.inputs.files import naming, read_text
from graphrec.inputs.numerals import LARGEST
from graphrec.inputs.outlines import Outline, unpack_runs


def read_coco(path: Path) -> Listing:
    """One entry for each annotation, and one without a label for each photo that has none."""
    text = read_text(path)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"line {error.lineno}, column {error.colno}: this is not JSON ({error.msg})"
        ) from None
    except (RecursionError, ValueError):
        raise InputError("this is not COCO: it is nested too deeply, or holds an endless number") from None
    photos, kinds = _by_id(document, "images", "file_name"), _by_id(document, "categories", "name")
    label_studio, faults = exporters.is_label_studio(document), list[str]()
    images = _paths(path, photos, label_studio)

    annotations = defaultdict[str, list[tuple[str, dict[str, Any]]]](list)
    for number, annotation in enumerate(_records(document, "annotations"), 1):
        name = f"annotation {annotation.get('id', f'number {number}')}"
        with _noting(faults), naming(name):
            annotations[_id(_lookup(photos, annotation, "image_id")["id"])].append((name, annotation))

    entries, crowds = [], list[Entry]()
    for key, photo in photos.items():
        objects, stretch = list[Entry](), (1.0, 1.0)
        if key in annotations:
            try:
                stretch = exporters.StatedSize.of(photo, label_studio).stretch(images[key])
            except InputError as error:
                faults.append(str(error))
                continue  # its boxes would cut out the wrong thing
        for name, annotation in annotations.get(key, ()):
            with _noting(faults), naming(name):
                kind, is_crowd = _lookup(kinds, annotation, "category_id"), exporters.is_crowd(annotation)
                with suppress(InputError) if is_crowd else nullcontext():  # an empty crowd excuses nothing
                    entry = _entry(images[key], kind, annotation, stretch, is_crowd)
                    (crowds if is_crowd else objects).append(entry)
        entries += objects or [Entry(images[key], None)]
    groups = {entry.categories["supercategory"] for entry in entries if entry.categories}
    if None in groups or len(groups) < 2:  # many programs fill it with one word, or not at all
        for entry in entries:
            entry.categories = {}
    remarks = [f"{counted(len(crowds), 'crowd region')}, neither learned nor scored"] if crowds else []
    return Listing("COCO", entries, remarks, crowds, faults)


@contextmanager
def _noting(faults: list[str]) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        faults.append(str(error))


def _paths(path: Path, photos: dict[str, dict[str, Any]], label_studio: bool) -> dict[str, str]:
    """Each photo's file, under the first spelling of its name that leads to one."""
    names = {key: str(photo["file_name"]) for key, photo in photos.items()}
    spellings = exporters.spellings(names.values(), label_studio)
    finders = [Finder(_image_folders(path), each) for each in zip(*spellings.values(), strict=True)]

    def find(name: str) -> str:
        return next(filter(None, map(Finder.existing, finders, spellings[name])), None) or finders[0](name)

    return {key: find(name) for key, name in names.items()}


def _image_folders(path: Path) -> list[Path]:
    """Where labelling programs and COCO itself keep the photos of `annotations/instances_SPLIT.json`."""
    split, above = path.stem.rpartition("_")[2], path.resolve().parent.parent
    inner = [Path("images", split), Path(split), Path("images"), Path("data")]
    return [path.parent, *(folder / each for folder in (path.parent, above) for each in inner), above, Path()]


def _records(document: Any, name: str) -> list[dict[str, Any]]:
    records = document.get(name) if isinstance(document, dict) else None
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise InputError(f"this is not COCO: it needs a list of objects named {name!r}")
    return records


def _id(value: Any) -> str:
    """7, 7.0 and "7" are one id."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _by_id(document: Any, name: str, needed: str) -> dict[str, dict[str, Any]]:
    records: dict[str, dict[str, Any]] = {}
    for number, record in enumerate(_records(document, name), 1):
        if record.get("id") is None or not isinstance(record.get(needed), str | int) or record[needed] == "":
            raise InputError(f"number {number} of the {name} needs an id and a {needed}")
        if records.setdefault(_id(record["id"]), record) != record:
            raise InputError(f"two {name} have the id {record['id']}")
    return records


def _lookup(records: dict[str, dict[str, Any]], annotation: dict[str, Any], field: str) -> dict[str, Any]:
    if _id(annotation.get(field)) not in records:
        raise InputError(f"its {field}, {annotation.get(field)}, is not listed")
    return records[_id(annotation[field])]


def _numbers(values: Any, what: str) -> tuple[float, ...]:
    with suppress(TypeError, ValueError, OverflowError):
        numbers = tuple(map(float, values))
        if isinstance(values, list) and all(abs(number) <= LARGEST for number in numbers):
            return numbers
    raise InputError(f"its {what} is not a list of numbers")


def _entry(
    image: str, kind: dict[str, Any], annotation: dict[str, Any], stretch: tuple[float, float], is_crowd: bool
) -> Entry:
    bbox = annotation.get("bbox")
    box = _box(bbox) if bbox else None
    outline = None if box and is_crowd else _outline(annotation.get("segmentation"))
    if outline and outline.polygons and stretch != (1, 1):
        # Label Studio scales polygons by the size that it states, but rectangles by the one that it showed.
        outline, box = _polygons(np.reshape(each, (-1, 2)) * stretch for each in outline.polygons), None
    if (
        box
        and not outline
        and (corners := exporters.turned_corners(annotation, _numbers(bbox, "bbox"))) is not None
    ):
        outline, box = _polygons([corners]), None
    if not box and outline and (outline.polygons or is_crowd) and (bounds := outline.box()):
        box = _box(list(bounds))
    if not (box or outline):
        raise InputError("it has neither a bbox nor a segmentation")
    group = kind.get("supercategory")
    label: Label = kind["name"]
    return Entry(
        image,
        label,
        outline,
        box,
        None,
        {"supercategory": group if group and isinstance(group, str) else None},
    )


def _polygons(corners: Iterable[Array]) -> Outline:
    return Outline(tuple(tuple(each.ravel().tolist()) for each in corners))


def _box(values: Any) -> Box:
    numbers = _numbers(values, "bbox")
    if len(numbers) != 4 or min(numbers[2:]) <= 0 or max(numbers) <= 1:
        raise InputError(f"its bbox must be [x, y, width, height] in pixels, not {values}")
    x, y, width, height = numbers
    return x, y, x + max(width - 1, 0), y + max(height - 1, 0)


def _outline(value: Any) -> Outline | None:
    if not value or value == [[]]:
        return None
    if isinstance(value, dict):
        size, counts = _numbers(value.get("size"), "segmentation's size"), value.get("counts")
        if len(size) != 2:
            raise InputError("its segmentation's size must be [height, width]")
        runs = unpack_runs(counts) if isinstance(counts, str) else tuple(map(int, _numbers(counts, "counts")))
        return Outline(runs=runs, size=(int(size[1]), int(size[0])))
    nested = isinstance(value, list) and isinstance(value[0], list)
    polygons = [_numbers(each, "segmentation") for each in (value if nested else [value])]
    if any(len(polygon) % 2 for polygon in polygons):
        raise InputError("its segmentation has an x without a y")
    polygons = [polygon for polygon in polygons if len(polygon) >= 6]
    return Outline(tuple(polygons)) if polygons else None
