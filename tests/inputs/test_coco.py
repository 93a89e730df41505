import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from graphrec.errors import InputError
from graphrec.inputs.images import read_image
from graphrec.inputs.masks import read_mask
from graphrec.inputs.sets import read_examples

INSIDE = np.zeros((30, 40), bool)
INSIDE[5:15, 10:30] = True
BOX = (10, 5, 29, 14)


def write(path, *annotations, size=(40, 30)):
    document = {
        "images": [
            {"id": 1, "file_name": "a.png", "width": size[0], "height": size[1]},
            {"id": 2, "file_name": "b.png"},
        ],
        "categories": [
            {"id": 0, "name": "007", "supercategory": "tools"},
            {"id": 5, "name": 7, "supercategory": "food"},
        ],
        "annotations": [
            {"id": number, "image_id": 1, "category_id": 0, "bbox": [10, 5, 20, 10], **annotation}
            for number, annotation in enumerate(annotations)
        ],
    }
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(document), "utf-8-sig")
    return path


@pytest.mark.parametrize(
    ("file", "folder"),
    [("set.json", "."), ("set.json", "images"), ("annotations/instances_val.json", "images/val")],
)
def test_boxes_labels_and_empty_photos(tree, file, folder):
    root = tree([f"{folder}/a.png", f"{folder}/b.png"])
    found = read_examples(write(root / file, {}, {"category_id": "5"}, {"iscrowd": 1}))
    assert found.images == [str(root / folder / name) for name in ("a.png", "a.png", "b.png")]
    assert (found.labels, found.boxes, found.masks) == (["007", 7, None], [BOX, BOX, None], None)
    assert found.fit_arguments()["categories"] == {"supercategory": ["tools", "food"]}
    assert "1 crowd region" in found.layout


@pytest.mark.parametrize(
    "annotation",
    [
        {"segmentation": [[10, 5, 30, 5, 30, 15, 10, 15]]},
        {"segmentation": [[10, 5, 20, 5, 20, 15, 10, 15], [15, 5, 30, 5, 30, 15, 15, 15]], "bbox": []},
        {"segmentation": {"size": [30, 40], "counts": [305, *[10, 20] * 19, 10, 315]}},
        {
            "segmentation": {
                "size": [30, 40],
                "counts": coco.encode(np.asfortranarray(INSIDE, np.uint8))["counts"].decode(),
            }
        },
    ],
)
def test_outlines(tree, annotation):
    found = read_examples(write(tree(["a.png"]) / "set.json", annotation))
    np.testing.assert_array_equal(read_mask(found.masks[0], read_image(found.images[0])), INSIDE)
    assert (found.boxes[0], found.categories) == (BOX, None)


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ({"image_id": 9}, "image_id, 9, is not listed"),
        ({"category_id": None}, "category_id"),
        ({"bbox": [0.1, 0.1, 0.5, 0.5]}, "in pixels"),
        ({"bbox": "1234"}, "not a list of numbers"),
        ({"bbox": None}, "neither"),
        ({"segmentation": [[1, 2, 3]]}, "without a y"),
        ({"segmentation": {"size": [30, 40], "counts": "~"}}, "damaged"),
    ],
)
def test_bad_annotations_are_named(tmp_path, annotation, message):
    with pytest.raises(InputError, match=rf"set\.json: annotation 1: .*{message}"):
        read_examples(write(tmp_path / "set.json", {}, annotation))


def test_a_photo_of_another_size_than_was_labelled(tree):
    with pytest.raises(InputError, match=r"a\.png is 40 x 30 when upright, but was labelled as 30 x 40"):
        read_examples(write(tree(["a.png"]) / "set.json", {}, size=(30, 40)))


@pytest.mark.parametrize(
    ("text", "message"), [("{,", "line 1, column 2"), ("[]", "not COCO"), ("[" * 10**5, "deep")], ids=range(3)
)
def test_other_json(tmp_path, text, message):
    (tmp_path / "set.json").write_text(text)
    with pytest.raises(InputError, match=message):
        read_examples(tmp_path / "set.json")


RUNS = {"size": [30, 40], "counts": [305, *[10, 20] * 19, 10, 315]}


def test_cvats_brush_masks_are_objects_and_other_crowds_are_not(tree):
    brushed = {"iscrowd": 1, "segmentation": RUNS, "attributes": {"occluded": False, "rotation": 30.0}}
    crowds = {"iscrowd": 1, "segmentation": RUNS, "bbox": None}, {**brushed, "segmentation": []}
    crowds[1]["attributes"] = {"occluded": False}
    found = read_examples(
        write(tree(["a.png"]) / "set.json", brushed, *crowds, {"iscrowd": 1, "bbox": [0] * 4})
    )
    assert (found.labels, found.boxes) == (["007", None], [BOX, None])
    np.testing.assert_array_equal(read_mask(found.masks[0], read_image(found.images[0])), INSIDE)
    assert found.crowds == {found.images[0]: [("007", BOX)] * 2}


def test_cvats_rectangles_turn_clockwise_about_their_centres(tree):
    turned = [{"segmentation": [], "attributes": {"rotation": degrees}} for degrees in (0.0, "270", 30.0)]
    found = read_examples(write(tree(["a.png"]) / "set.json", *turned))
    assert found.boxes[:2] == [BOX, (15, 0, 24, 19)] and found.masks[0] is None
    assert found.boxes[2] == pytest.approx((8.84, 0.67, 30.16, 18.33), abs=0.01)
    inside = read_mask(found.masks[2], read_image(found.images[0]))
    assert inside.sum() == pytest.approx(200, abs=4) and inside[14, 27] and not inside[5, 27]


def rewritten(path, names, **fields):
    document = json.loads(path.read_text("utf-8-sig"))
    for photo, name in zip(document["images"], names, strict=True):
        photo["file_name"] = name
    path.write_text(json.dumps(document | fields))
    return path


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("../../label-studio/media/upload/4/1a2b3c4d-a.png", "images/1a2b3c4d-a.png"),
        ("..\\..\\media\\upload\\4\\1a2b3c4d-a.png", "images/a.png"),
        ("/data/upload/12/1a2b3c4d-my%20a.png", "my a.png"),
        ("C:\\Users\\someone\\a.png", "images/a.png"),
    ],
)
def test_paths_of_the_machine_that_labelled(tree, name, file):
    root = tree([file])
    assert read_examples(rewritten(write(root / "set.json", {}), [name, "b"])).images[0] == str(root / file)


@pytest.mark.parametrize("names", [["one/a.png", "b"], ["/x/upload/1/11111111-a.png", "22222222-a.png"]])
def test_a_namesake_is_never_taken_for_a_missing_photo(tree, names):
    root = tree(["a.png"])
    assert str(root / "a.png") not in read_examples(rewritten(write(root / "set.json", {}), names)).images


def test_label_studio_states_a_turned_photos_stored_size(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (30, 40)).save(tmp_path / "a.png", exif=exif)
    shares = np.array([[10, 5], [30, 5], [30, 15], [10, 15]]) / (40, 30)
    polygon = {"segmentation": [(shares * (30, 40)).ravel().tolist()], "bbox": [7.5, 20 / 3, 15, 40 / 3]}
    path = write(tmp_path / "result.json", {}, polygon, size=(30, 40))
    with pytest.raises(InputError, match="labelled as 30 x 40"):
        read_examples(path)
    found = read_examples(rewritten(path, ["a.png", "b"], info={"contributor": "Label Studio"}))
    assert found.boxes[:2] == [BOX, pytest.approx(BOX)]
    np.testing.assert_array_equal(read_mask(found.masks[1], read_image(found.images[0])), INSIDE)
    Image.new("RGB", (40, 30)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="labelled as 30 x 40"):
        read_examples(path)
