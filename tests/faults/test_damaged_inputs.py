"""Seeded mutations of manifests, COCO files and images: 10,000 of each with GRAPHREC_THOROUGH=1."""

import io
import json
import warnings

import imagecodecs
import numpy as np
import pytest
from faults.children import assert_no_faults, outcomes
from faults.mutations import mutated_bytes, mutated_tree, pick
from PIL import Image
from saved_models.regenerate import examples

from graphrec.api import Search
from graphrec.config.recipe import recipe_of
from graphrec.inputs.images import read_image
from graphrec.inputs.sets import read_examples
from graphrec.pipeline.intake import take_examples
from graphrec.pipeline.model import Model
from graphrec.work import Work

MANIFESTS = (
    "path,label,mask,left,top,right,bottom,pose,category\n"
    'a.png,007,m/a.png,1.5,2,80,85,-22.5,tools\nb.png,"Tea, green",,,,,,0,food\n',
    "\ufeffParts;;\r\nFile;Label;Box;Pose\r\n.\\a.png;größe;1 2 80 85;22,5\r\n;;\r\nB.PNG;b;;(1, 2)\r\n",
)
PIECES = [
    text.encode()
    for text in (
        *',;\t"\n\r\0\\/.-:[]() ',
        "",
        "9",
        "1e999",
        "nan",
        "9" * 5000,
        "..",
        "é",
        "\ufeff",
        "²",
        "path",
    )
]
COCO = {
    "images": [{"id": 1, "file_name": "a.png", "width": 96, "height": 96}, {"id": 2, "file_name": "b.png"}],
    "categories": [
        {"id": 1, "name": "tea", "supercategory": "food"},
        {"id": 2, "name": "gear", "supercategory": "part"},
    ],
    "annotations": [
        {"image_id": 1, "category_id": 1, "bbox": [5, 5, 80, 80], "segmentation": [[5, 5, 85, 9, 50, 85]]},
        {"image_id": 2, "category_id": 2, "segmentation": {"size": [96, 96], "counts": [3000, 3000, 3216]}},
        {
            "image_id": 2,
            "category_id": 1,
            "iscrowd": 0,
            "segmentation": {"size": [96, 96], "counts": "hm2hm2`T3"},
        },
    ],
}


@pytest.fixture
def take(tmp_path):
    """Reads a label file, and then its images and masks as `fit` does."""
    (tmp_path / "m").mkdir()
    for name, pixels in zip(
        ("a", "b", "m/a"), (*examples()["images"][:2], examples()["masks"][0]), strict=True
    ):
        Image.fromarray(pixels).save(tmp_path / f"{name}.png")
    model = Model.empty(recipe_of({"preset": "model-graph"}), Search())

    def take(name, content, with_masks):
        warnings.simplefilter("ignore")
        (tmp_path / name).write_bytes(content)
        found = read_examples(tmp_path / name, tmp_path / "m" if with_masks else None)
        take_examples(model, **found.fit_arguments(), work=Work())

    return take


def test_manifests(take, rounds):
    def mutant(seed):
        return mutated_bytes(np.random.default_rng(seed), MANIFESTS[seed % 2].encode(), PIECES)

    results = outcomes(lambda seed: take("set.csv", mutant(seed), seed % 5 == 0), range(rounds(400, 10_000)))
    assert_no_faults(results, lambda seed: mutant(seed)[:300])


def test_coco(take, rounds):
    def mutant(seed):
        rng = np.random.default_rng(seed)
        if seed % 4 == 0:
            return mutated_bytes(rng, json.dumps(COCO).encode(), PIECES)
        return json.dumps(mutated_tree(rng, mutated_tree(rng, COCO)[0] if seed % 2 else COCO)[0]).encode()

    results = outcomes(lambda seed: take("set.json", mutant(seed), seed % 5 == 0), range(rounds(300, 10_000)))
    assert_no_faults(results, lambda seed: mutant(seed)[:900])


def test_images(tmp_path, rounds):
    pixels = examples()["images"][0][30:54, 30:62]
    files = [imagecodecs.png_encode(pixels * np.uint16(16))]
    for kind in ("PNG", "JPEG", "TIFF", "WEBP", "BMP", "PPM", "GIF"):
        exif, file = Image.Exif(), io.BytesIO()
        exif[0x0112] = 6
        Image.fromarray(pixels).save(file, kind, exif=exif)
        files.append(file.getvalue())

    def trial(seed):
        warnings.simplefilter("ignore")
        rng = np.random.default_rng(seed)
        content, cut = pick(rng, files), pick(rng, (200, 10**6))
        (tmp_path / "image").write_bytes(mutated_bytes(rng, content[:cut]) + content[cut:])
        picture = read_image(tmp_path / "image", lambda size: 2)
        assert picture.pixels.dtype == np.uint8 and picture.pixels.shape[2] in (1, 3)

    assert_no_faults(outcomes(trial, range(rounds(300, 10_000))))
