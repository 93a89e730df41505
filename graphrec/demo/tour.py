"""Draw, learn, detect, and leave every file for the user to try the commands on."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from graphrec.demo import drawings
from graphrec.errors import InputError
from graphrec.inputs.files import PathLike, open_file
from graphrec.recognizer import Recognizer
from graphrec.show.canvas import save_picture, write_file
from graphrec.show.overlay import draw

COUNTS = (6, 4, 4, 5, 3, 0)
"""How many objects each photo holds."""
STAMP = b"Made by `graphrec demo`, which replaces its own files here each time it runs.\n"
STAMP_FILE = "ABOUT.txt"
FILES = {
    "examples": "one folder for each label",
    "photos": "cluttered scenes",
    "photos.json": "what is where in them, as COCO",
    "model.grec": "the learned model",
    "detections.png": "what was found in the first photo",
}


def run(folder: PathLike) -> str:
    """Write the demo's examples, photos, labels, model and picture. Returns the story, to print."""
    folder = Path(folder)
    _claim(folder)
    objects = drawings.objects()
    examples = [folder / "examples" / label / "front.png" for label in objects]
    for path, rgba in zip(examples, objects.values(), strict=True):
        save_picture(Image.fromarray(rgba), path)
    photos, truths = [folder / "photos" / f"scene-{n + 1}.jpg" for n in range(len(COUNTS))], []
    for seed, (path, count) in enumerate(zip(photos, COUNTS, strict=True)):
        pixels, truth = drawings.scene(seed, count)
        save_picture(Image.fromarray(pixels), path)
        truths.append(truth)
    write_file(folder / "photos.json", json.dumps(_coco(photos, truths, list(objects)), indent=1).encode())

    recognizer = Recognizer().fit(examples, list(objects))
    recognizer.save(folder / "model.grec")
    found = recognizer.detect(photos[0])
    save_picture(draw(photos[0], found), folder / "detections.png")

    def typed(name: str) -> str:
        return shlex.quote(str(folder / name))

    model = typed("model.grec")
    return "\n".join(
        [
            f"Learned {len(objects)} objects from one drawing each.",
            f"Found {len(found)} in {photos[0]}, which holds {COUNTS[0]}:",
            *(
                f"  {each.label:13} score {each.score:.2f}  at ({each.center[0]:3.0f}, {each.center[1]:3.0f})"
                f"  turned {each.angle:4.0f} degrees  scale {each.scale:.2f}"
                for each in found
            ),
            f"\nIn {folder}:",
            *(f"  {name:15} {what}" for name, what in FILES.items()),
            "\nTry next:",
            f"  graphrec detect {model} {typed('photos')} --draw {typed('drawn')}",
            f"  graphrec explain {model} {typed('photos/scene-2.jpg')} -o {typed('why.png')}",
            f"  graphrec evaluate {model} {typed('photos.json')}",
        ]
    )


def _claim(folder: Path) -> None:
    """Mark the folder as the demo's, unless that would put a user's own files at risk."""
    try:
        with open_file(folder / STAMP_FILE) as file:
            if file.read(len(STAMP) + 1) == STAMP:
                return
    except InputError:
        pass
    for name in (*FILES, STAMP_FILE):
        if os.path.lexists(folder / name):
            raise InputError(f"{folder / name} exists and was not made by the demo: choose another folder")
    write_file(folder / STAMP_FILE, STAMP)


def _coco(
    photos: Sequence[Path], truths: Sequence[list[drawings.Placed]], labels: list[str]
) -> dict[str, Any]:
    images, annotations = [], list[dict[str, Any]]()
    for number, (photo, truth) in enumerate(zip(photos, truths, strict=True), 1):
        images.append({"id": number, "file_name": f"photos/{photo.name}", "width": 640, "height": 480})
        for placed in truth:
            left, top, right, bottom = map(round, placed.box)
            width, height = right - left + 1, bottom - top + 1
            polygon = placed.outline + 0.5  # COCO counts from corners
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": labels.index(placed.label) + 1,
                    "bbox": [left, top, width, height],
                    "segmentation": [polygon.round(1).ravel().tolist()],
                    "area": width * height,
                    "iscrowd": 0,
                }
            )
    categories = [{"id": number, "name": label} for number, label in enumerate(labels, 1)]
    info = {"description": "graphrec's demo drawings"}
    return {"info": info, "images": images, "annotations": annotations, "categories": categories}
