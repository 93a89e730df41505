import csv
import io
import json
import shutil
from pathlib import Path

import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import graphrec

PHOTO, EMPTY = "photos/scene-1.jpg", "photos/scene-6.jpg"
GEAR, COFFEE = "examples/gear/front.png", "examples/coffee/front.png"


def test_the_table_has_a_row_for_each_object_and_each_image_without(run):
    found = graphrec.load("model.grec").detect(PHOTO)
    result = run("detect", "model.grec", PHOTO, EMPTY, "missing.jpg", status=3)
    header, *rows = lines = result.stdout.splitlines()
    assert [row.split()[0] for row in rows] == [*(each.label for each in found), "(none)", "(error)"]
    assert {line.rindex(" ") for line in lines} == {header.rindex(" ")}
    assert result.stderr.endswith("3 images: 1 with objects, 1 without, 1 failed\n")


def test_csv_has_a_row_for_every_input(run):
    run("detect", "model.grec", PHOTO, EMPTY, "missing.jpg", "-o", "found.csv", status=3)
    *rows, empty, failed = csv.DictReader(Path("found.csv").read_text().splitlines())
    for rank, (row, found) in enumerate(zip(rows, graphrec.load("model.grec").detect(PHOTO), strict=True), 1):
        assert (row["path"], row["status"], row["label"]) == (PHOTO, "found", found.label)
        assert (int(row["rank"]), int(row["count"])) == (rank, len(rows))
        box = [float(row[edge]) for edge in ("left", "top", "right", "bottom")]
        assert box == pytest.approx(found.box, abs=0.01)
    assert (empty["status"], empty["count"], empty["label"]) == ("none", "0", "")
    assert (failed["status"], failed["count"]) == ("error", "") and "no such file" in failed["error"]


def test_users_text_stays_text(run):
    label, kinds = '=1+1,"\x1b[2J', {"kind": ["@home", "007"]}
    graphrec.Recognizer().fit([GEAR, COFFEE], [label, -5], poses=[(1, 2), (3, 4)], categories=kinds).save("m")
    arguments = ["predict", "m", shutil.copy(GEAR, "=gear.png"), COFFEE, "+missing.png"]
    gear, coffee, failed = csv.DictReader(io.StringIO(run(*arguments, "--format=csv", status=3).stdout))
    assert (gear["path"], gear["label"], gear["category:kind"]) == ("./=gear.png", f"'{label}", "'@home")
    assert (coffee["label"], coffee["category:kind"], coffee["pose2"]) == ("-5", "007", "4.0")
    assert failed["error"].startswith("'+missing.png")
    lines = run(*arguments, "--format=jsonl", status=3).stdout.splitlines()
    assert [json.loads(line)["detections"][0]["label"] for line in lines[:2]] == [label, -5]
    assert "\\x1b[2J" in run(*arguments, status=3).stdout and "\\x1b[2J" in run("info", "m").stdout


def test_pycocotools_reads_the_data_set_and_so_does_learn(run):
    run("detect", "model.grec", PHOTO, EMPTY, "missing.jpg", "-o", "found.json", status=3)
    coco, found = COCO("found.json"), graphrec.load("model.grec").detect(PHOTO)
    assert [image["status"] for image in coco.imgs.values()] == ["found", "none", "error"]
    assert (coco.imgs[1]["width"], coco.imgs[1]["height"]) == (640, 480)
    for annotation, each in zip(coco.imgToAnns[1], found, strict=True):
        assert coco.cats[annotation["category_id"]]["name"] == each.label
        x, y, width, height = annotation["bbox"]
        assert (x, y, x + width - 1, y + height - 1) == pytest.approx(each.box, abs=0.02)
        assert annotation["area"] == pytest.approx(int(coco.annToMask(annotation).sum()), rel=0.01)
        assert coco.annToMask(annotation)[round(each.center[1]), round(each.center[0])]
    assert f"Learned {len(found)} examples" in run("learn", "found.json", "-o", "again.grec").stdout


def test_cocoeval_scores_the_results_list(run):
    photos = sorted(Path("photos").iterdir(), reverse=True)
    result = run("detect", "model.grec", *photos, GEAR, "--coco-ids", "photos.json", "-o", "r.json", status=3)
    assert f"{GEAR}: photos.json does not list it" in result.stderr
    truth = COCO("photos.json")
    scorer = COCOeval(truth, truth.loadRes("r.json"), "bbox")
    scorer.evaluate()
    scorer.accumulate()
    scorer.summarize()
    assert scorer.stats[0] > 0.8


@pytest.mark.parametrize("options", [[], ["--coco-ids", "photos.json"]])
def test_coco_is_whole_without_any_image(run, options):
    document = json.loads(run("detect", "model.grec", "--format", "coco", *options, input="").stdout)
    assert (document if options else document["images"]) == []


def changed_labels(change):
    document = json.loads(Path("photos.json").read_text())
    change(document)
    Path("changed.json").write_text(json.dumps(document))
    return "changed.json"


def test_coco_ids_need_the_size_that_was_labelled(run):
    labels = changed_labels(lambda document: document["images"][0].update(width=320, height=240))
    result = run("detect", "model.grec", "photos", "--coco-ids", labels, status=3)
    assert "scene-1.jpg is 640 x 480 when upright, but was labelled as 320 x 240" in result.stderr
    assert len({each["image_id"] for each in json.loads(result.stdout)}) == 4


def test_coco_ids_follow_label_studios_names(run):
    def uploaded(document):
        for photo in document["images"]:
            photo["file_name"] = f"../../media/upload/3/0a1b2c3d-{Path(photo['file_name']).name}"

    arguments = ["detect", "model.grec", PHOTO, "--coco-ids"]
    assert run(*arguments, changed_labels(uploaded)).stdout == run(*arguments, "photos.json").stdout


@pytest.mark.parametrize("step", [1, 2, 3])
def test_evaluate_counts_crowds_as_pycocotools_does(run, step):
    def crowded(document):
        for number, annotation in enumerate(document["annotations"][::step]):
            annotation.update(iscrowd=1, segmentation=[])
            if number % 3 == 1:
                annotation["bbox"] = [0, 0, 640, 480]
            if number % 3 == 2:  # a crowd of something else excuses nothing
                annotation["category_id"] = annotation["category_id"] % 8 + 1

    labels = changed_labels(crowded)
    ours = json.loads(run("evaluate", "model.grec", labels, "--format=json").stdout)["detection"]
    run("detect", "model.grec", "photos", "--coco-ids", labels, "-o", "r.json")
    truth = COCO(labels)
    scorer = COCOeval(truth, truth.loadRes("r.json"), "bbox")
    scorer.params.areaRng = scorer.params.areaRng[:1]
    scorer.evaluate()
    cases = list(filter(None, scorer.evalImgs))
    matched = [bool(x) for case in cases for x in case["dtMatches"][0][case["dtIgnore"][0] == 0]]
    objects = sum(int((case["gtIgnore"] == 0).sum()) for case in cases)
    assert ours["false_alarms"] == matched.count(False) > 0
    assert (ours["found"], ours["missed"]) == (sum(matched), objects - sum(matched))
