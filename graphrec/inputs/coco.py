"""Example sets in COCO's JSON: objects boxed or outlined in photos."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import Any

from graphrec.detection import Label
from graphrec.errors import InputError
from graphrec.inputs.entries import Box, Entry, Finder, Listing, counted, refuse
from graphrec.inputs.files import naming, read_text
from graphrec.inputs.images import image_size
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
    find = Finder(_image_folders(path), [str(photo["file_name"]) for photo in photos.values()])

    faults, crowds, found = [], 0, defaultdict[str, list[Entry]](list)
    for number, annotation in enumerate(_records(document, "annotations"), 1):
        try:
            with naming(f"annotation {annotation.get('id', f'number {number}')}"):
                photo, kind = (
                    _lookup(photos, annotation, "image_id"),
                    _lookup(kinds, annotation, "category_id"),
                )
                objects = found[_id(photo["id"])]
                if annotation.get("iscrowd") in (1, "1"):
                    crowds += 1
                else:
                    objects.append(_entry(find(str(photo["file_name"])), kind, annotation))
        except InputError as error:
            faults.append(str(error))

    entries = []
    for key, photo in photos.items():
        image = find(str(photo["file_name"]))
        entries += found.get(key, [Entry(image, None)])
        faults += _size_faults(image, photo) if found.get(key) else []
    refuse(faults)
    groups = {entry.categories["supercategory"] for entry in entries if entry.categories}
    if None in groups or len(groups) < 2:  # many programs fill it with one word, or not at all
        for entry in entries:
            entry.categories = {}
    return Listing("COCO", entries, [f"passed over {counted(crowds, 'crowd region')}"] if crowds else [])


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


def _entry(image: str, kind: dict[str, Any], annotation: dict[str, Any]) -> Entry:
    outline = _outline(annotation.get("segmentation"))
    box = _box(annotation["bbox"]) if annotation.get("bbox") else None
    if not box and outline and outline.polygons:
        x, y = ([value for polygon in outline.polygons for value in polygon[axis::2]] for axis in (0, 1))
        box = _box([min(x), min(y), max(x) - min(x), max(y) - min(y)])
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


def _size_faults(image: str, photo: dict[str, Any]) -> list[str]:
    """Boxes drawn on a photo that was since resized or turned would cut out the wrong thing."""
    try:
        stated = _numbers([photo.get("width"), photo.get("height")], "size")
        width, height = image_size(image)
    except InputError:
        return []  # the size is optional, and a bad file is reported when it is read
    if not all(stated) or stated == (width, height):
        return []
    return [f"{image} is {width} x {height} when upright, but was labelled as {stated[0]:g} x {stated[1]:g}"]
