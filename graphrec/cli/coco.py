"""Records as COCO: a whole data set, or the list of results for someone's annotation file."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from graphrec.cli.console import first_few, notice
from graphrec.cli.formats import Format
from graphrec.cli.jobs import Job, Record
from graphrec.cli.options import spelling
from graphrec.detection import Detection
from graphrec.errors import InputError
from graphrec.inputs.exporters import StatedSize, is_label_studio, spellings
from graphrec.inputs.files import folded, naming, read_text
from graphrec.inputs.outlines import Outline
from graphrec.pipeline.model import Model


class _Items:
    """The items of a JSON list, one to a line, without holding them."""

    def __init__(self) -> None:
        self.count = 0

    def text(self, item: dict[str, Any]) -> str:
        self.count += 1
        return ("\n" if self.count == 1 else ",\n") + json.dumps(item)


def _result(found: Detection, size: tuple[int, int], image: Any, category: Any) -> dict[str, Any]:
    """COCO counts from the corner of the first pixel, not its centre, and keeps boxes in the frame."""
    left, top = np.clip(found.box[:2], 0, size).tolist()
    right, bottom = np.clip(np.add(found.box[2:], 1), 0, size).tolist()
    box = [round(value, 2) for value in (left, top, right - left, bottom - top)]
    return {"image_id": image, "category_id": category, "bbox": box, "score": found.score}


def _area(polygon: list[float], bbox: list[float]) -> float:
    """The pixels of the frame that the outline covers; without an outline, those of the box."""
    if len(polygon) < 6:
        return round(bbox[2] * bbox[3], 2)
    low, high = np.floor(bbox[:2]), np.ceil(np.add(bbox[:2], bbox[2:]))
    moved = tuple((np.reshape(polygon, (-1, 2)) - low).ravel())
    return int(np.count_nonzero(Outline((moved,)).draw(tuple((high - low).astype(int)))))


class CocoSet(Format):
    """Images, annotations and categories, numbered from 1."""

    def __init__(self, model: Model) -> None:
        self.categories = {label: number for number, label in enumerate(model.examples.classes, 1)}
        self.annotations, self.images = _Items(), _Items()

    def header(self) -> str:
        self.spool = tempfile.TemporaryFile("w+")  # noqa: SIM115 (`footer` closes it)
        categories = [{"id": number, "name": str(label)} for label, number in self.categories.items()]
        about = {"description": "Found by graphrec"}
        return f'{{"info": {json.dumps(about)},\n"categories": {json.dumps(categories)},\n"annotations": ['

    def text(self, record: Record) -> str:
        number, (width, height) = self.images.count + 1, record.size
        image = {
            "id": number,
            "file_name": record.path,
            "width": width,
            "height": height,
            **record.place,
            "status": record.status,
        }
        self.spool.write(self.images.text(image | ({"error": record.error} if record.error else {})))
        return "".join(self._annotation(found, record.size, number) for found in record.detections)

    def _annotation(self, found: Detection, size: tuple[int, int], image: int) -> str:
        result = _result(found, size, image, self.categories[found.label])
        polygon = (found.outline + 0.5).round(2).ravel().tolist()
        area = _area(polygon, result["bbox"])
        extras = {"area": area, "iscrowd": 0, "segmentation": [polygon] if len(polygon) >= 6 else []}
        if found.differences:
            extras["differences"] = [each.to_dict() for each in found.differences]
        return self.annotations.text({"id": self.annotations.count + 1, **result, **extras})

    def footer(self) -> Iterator[str]:
        with self.spool:
            yield '\n],\n"images": ['
            self.spool.seek(0)
            yield from iter(lambda: self.spool.read(1 << 16), "")
            yield "\n]}\n"


class CocoResults(Format):
    """What `COCO.loadRes` reads, with the ids of an annotation file."""

    takes_frames = False

    def __init__(self, model: Model, annotations: str) -> None:
        self.annotations, self.results = annotations, _Items()
        with naming(annotations):
            text = read_text(annotations)
            try:
                document = json.loads(text)
                photos, label_studio = document["images"], is_label_studio(document)
                names = spellings([each["file_name"] for each in photos], label_studio)
                self.images = {
                    _key(name): (each["id"], StatedSize.of(each, label_studio))
                    for each in photos
                    for name in names[each["file_name"]]
                }
                self.categories = {spelling(each["name"]): each["id"] for each in document["categories"]}
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
                raise InputError("this is not a COCO file with images and categories") from None
        if absent := [label for label in model.examples.classes if spelling(label) not in self.categories]:
            notice(f"Left out, since {annotations} has no such category: {', '.join(first_few(absent, 10))}")

    def _image(self, path: str) -> tuple[Any, StatedSize | None]:
        """The id and size under the longest file name that the path ends in."""
        parts = _key(os.path.abspath(path))  # noqa: PTH100
        endings = (parts[n:] for n in range(len(parts)))
        return next((self.images[ending] for ending in endings if ending in self.images), (None, None))

    def admit(self, job: Job) -> Job:
        _, stated = self._image(job.path)
        if stated is None:
            return replace(job, fault=job.fault or f"{self.annotations} does not list it")
        return replace(job, stated=stated)

    def header(self) -> str:
        return "["

    def text(self, record: Record) -> str:
        image, _ = self._image(record.path)
        return "".join(
            self.results.text(_result(found, record.size, image, category))
            for found in record.detections
            if (category := self.categories.get(spelling(found.label))) is not None
        )

    def footer(self) -> Iterable[str]:
        return ["\n]\n"]


def _key(name: str) -> tuple[str, ...]:
    return tuple(part for part in Path(folded(name).replace("\\", "/")).parts if part != "..")
