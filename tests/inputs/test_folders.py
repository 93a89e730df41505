import itertools
from pathlib import Path

import pytest

from graphrec.errors import InputError
from graphrec.inputs.sets import find_images, read_examples


def relative(root, paths):
    return [path and str(Path(path).relative_to(root)) for path in paths]


def test_a_folder_per_label_without_the_litter(tree):
    names = ["007/2.PNG", "007/10.jpeg", "007/scan", "7/a.png", "größe 写真/é.png"]
    root = tree([*names, "7/._a.png", ".git/x.png", "__MACOSX/7/a.png", "7/@eaDir/a.png", "7/a.CR2"])
    for litter in ("7/.DS_Store", "7/Thumbs.db", "notes.txt", "7/desktop.ini"):
        (root / litter).write_text("BMW parts, P1 2 3")
    found = read_examples(root)
    assert relative(root, found.images) == names
    assert found.labels == ["007", "007", "007", "7", "größe 写真"]
    assert (found.masks, found.boxes, found.poses, found.categories) == (None,) * 4
    assert found.layout == "one folder per label: 5 examples of 3 labels"


def test_nothing_that_was_meant_as_an_example_vanishes(tree):
    root = tree(["a/1.png", "b/1.CR2", "c/1.jxl"])
    found = read_examples(root)
    assert found.labels == ["a", "c"] and found.layout.endswith("no images in b")


def test_a_flat_folder_and_one_file(tree):
    root = tree(["007.png", "face_mask.png", "mug.v2.jpg", "world-map.png"])
    assert read_examples(root).labels == ["007", "face_mask", "mug.v2", "world-map"]
    assert read_examples(root / "007.png").labels == ["007"]
    (root / "labels.csv").touch()
    assert "labels.csv" in read_examples(root).layout


def test_turntable_names(tree):
    found = read_examples(tree(["obj1__0.png", "obj1__355.png", "obj2__5.png"]))
    assert (found.labels, found.poses) == (["obj1", "obj1", "obj2"], [0, 355, 5])


def test_nested_folders_give_categories(tree):
    found = read_examples(tree(["food/apple/red/1.png", "food/tea/1.png", "key.png", "toy/car/red/1.png"]))
    assert found.labels == ["food/apple/red", "tea", "key", "toy/car/red"]
    assert list(found.fit_arguments()["categories"].items()) == [
        ("level1", ["food", "food", "key", "toy"]),
        ("level2", ["apple", "tea", "key", "car"]),
    ]


@pytest.mark.parametrize(
    ("image", "mask"),
    [
        ("set/{}/1.jpg", "set/{}/1_mask.png"),
        ("set/{}/1.jpg", "set/{}/1.MASK.jpg"),
        ("set/{}/1.jpg", "set/{}/mask-1.png"),
        ("set/{}/1.jpg", "set/{}/1.png"),
        ("set/{}/img_1.png", "set/{}/mask_1.png"),
        ("set/{}/image.png", "set/{}/mask.png"),
        ("set/{}/1.png", "set/{}/maps/1-map.png"),
        ("set/{}/1.jpg", "set/{}/Masks/1.jpg.png"),
        ("set/{}/images/1.png", "set/{}/masks/1.png"),
        ("set/{}/1.png", "set/{}_masks/1.png"),
        ("set/{}/1.png", "set/masks/{}/1.png"),
        ("set/images/{}/1.png", "set/masks/{}/1.png"),
        ("set/{0}/{0}1.png", "set/masks/{0}1.png"),
        ("set/{}/1.png", "set-masks/{}/1.png"),
        ("images/{}/1.png", "masks/{}/1.png"),
        ("set/{}.png", "set/{}_mask.png"),
        ("set/images/{}.png", "set/masks/{}.png"),
    ],
)
def test_masks_are_paired_and_never_learned(tree, image, mask):
    images, masks = ([pattern.format(label) for label in ("cup", "key")] for pattern in (image, mask))
    root = tree(images, masks)
    found = read_examples(root / image.partition("/")[0])
    assert (relative(root, found.images), relative(root, found.masks)) == (images, masks)
    assert (found.labels, found.categories) == (["cup", "key"], None)


def test_photos_of_masks_and_copies_in_another_format_are_examples(tree):
    found = read_examples(tree(["hats/1.jpg", "hats/1.png", "masks/1.jpg"]))
    assert (found.labels, found.masks) == (["hats", "hats", "masks"], None)
    found = read_examples(tree(["shop/face/1.jpg", "shop/face_mask/1.jpg"]) / "shop")
    assert (found.labels, found.masks) == (["face", "face_mask"], None)


@pytest.mark.parametrize("folder", ["set/cut", "elsewhere"])
def test_a_named_folder_of_masks(tree, folder):
    root = tree(["set/a/1.jpg", "set/b/1.jpg"], [f"{folder}/b/1.png"])
    assert relative(root, read_examples(root / "set", root / folder).masks) == [None, f"{folder}/b/1.png"]


def test_a_leftover_mask_is_passed_over(tree):
    found = read_examples(tree(["a/1.png"], ["a/1_mask.png", "a/2_mask.png"]))
    assert len(found.images) == 1 and "passed over 1 mask" in found.layout


@pytest.mark.parametrize(
    ("images", "masks", "message"),
    [
        ([], [], "holds no images"),
        ([], ["a/1_mask.png"], "only masks"),
        (["a/1.png"], ["a/01_mask.png"], "a/01_mask.png matches no image"),
        (["a/1.png"], ["a/1_mask.png", "a/masks/1.png"], "two masks"),
        (["a/1.png", "b/1.png"], ["masks/1.png"], "could belong to a/1.png or to b/1.png"),
    ],
)
def test_doubt_is_refused(tree, images, masks, message):
    with pytest.raises(InputError, match=message):
        read_examples(tree(images, masks))


def test_wrong_paths(tree):
    root = tree(["set/a.png"], ["cut/b.png"])
    for path, masks, message in [
        ("nowhere", None, "nowhere: no such file"),
        ("set", root / "nowhere", "no such folder"),
        ("set", root / "cut", "no mask in"),
    ]:
        with pytest.raises(InputError, match=message):
            read_examples(root / path, masks)


def test_find_images_is_lazy_ordered_and_ends(tree):
    root = tree(["b/10.png", "b/9.png", "A.png", "c.png"])
    (root / "b" / "loop").symlink_to(root)
    found = find_images([root, root / "missing.txt"])
    assert relative(root, found) == ["A.png", "b/9.png", "b/10.png", "c.png", "missing.txt"]
    assert next(find_images(itertools.repeat("x.png"))) == "x.png"


def test_the_papers_data_sets(data):
    coil, eth = read_examples(data / "coil-100"), read_examples(data / "eth-80")
    assert (len(coil.images), len(set(coil.labels)), len(set(coil.poses))) == (7200, 100, 72)
    assert (len(eth.images), len(set(eth.labels)), len(set(eth.masks))) == (3280, 80, 3280)
