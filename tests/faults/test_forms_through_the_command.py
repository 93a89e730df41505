"""Files as people have them give the command the answers that clean arrays give the library."""

import json

import imagecodecs
import numpy as np
import pytest
import tifffile
from click.testing import CliRunner
from PIL import Image
from pycocotools import mask as coco
from saved_models.regenerate import examples, queries

import graphrec
from graphrec.cli import main


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_images(recognizer, tmp_path):
    image, exif = queries()[0], Image.Exif()
    exif[0x0112] = 8
    Image.fromarray(np.rot90(image, -1)).save(tmp_path / "turned.JPG", "WEBP", lossless=True, exif=exif)
    Image.fromarray(image).convert("CMYK").save(tmp_path / "inks.tif")
    Image.fromarray(image).convert("RGBA").save(tmp_path / "größe", "PNG")
    tifffile.imwrite(tmp_path / "float.tiff", image / np.float32(255), photometric="rgb")
    (tmp_path / "10-bit.png").write_bytes(imagecodecs.png_encode(image * np.uint16(4)))
    recognizer.save(tmp_path / "model.grec")
    lines = run("predict", tmp_path / "model.grec", tmp_path, "--format", "jsonl").splitlines()
    found = [json.loads(line)["detections"][0] for line in lines]
    clean = recognizer.rank(image)[0]
    assert [each["label"] for each in found] == [clean.label] * 5
    assert [each["score"] for each in found] == pytest.approx([clean.score] * 5, abs=1e-4)


@pytest.mark.parametrize("name", ["set", "set.csv", "set.json"])
def test_example_sets(tmp_path, name):
    given, rows = examples(), ["\ufeffOur parts;;", "Path;Label;Mask", ";;"]
    document = {"images": [], "categories": [], "annotations": []}
    for number, label in enumerate(given["labels"]):
        (folder := tmp_path / "set" / label).mkdir(parents=True)
        (folder / "._1.png").touch()
        Image.fromarray(given["images"][number]).save(folder / "1.png")
        Image.fromarray(given["masks"][number]).convert("RGB").save(folder / "1_mask.jpg")
        rows.append(f"set\\{label}\\1.png;{label};set\\{label}\\1_mask.jpg")
        outline = coco.encode(np.asfortranarray(given["masks"][number], np.uint8))
        outline["counts"] = outline["counts"].decode()
        document["images"].append({"id": number, "file_name": f"set/{label}/1.png"})
        document["categories"].append({"id": number, "name": label})
        document["annotations"].append({"image_id": number, "category_id": number, "segmentation": outline})
    (tmp_path / "set.csv").write_bytes("\r\n".join(rows).encode())
    (tmp_path / "set.json").write_text(json.dumps(document))

    run("learn", tmp_path / name, "-o", tmp_path / "model.grec", "--preset", "model-graph")
    learned = {each.label: each.cutout for each in graphrec.load(tmp_path / "model.grec").examples_.values()}
    assert len(learned) == 3
    for label, image, mask in zip(given["labels"], given["images"], given["masks"], strict=True):
        np.testing.assert_array_equal(learned[label].pixels, image)
        np.testing.assert_array_equal(learned[label].mask, mask)
