import io
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

import graphrec
from graphrec import show
from graphrec.config.presets import PRESETS
from graphrec.demo import drawings
from graphrec.errors import InputError
from graphrec.show import reconstruction, text
from graphrec.show.overlay import PALETTE, Mark, annotate
from graphrec.show.reconstruction import BANK, reconstruct
from graphrec.show.sheet import EDGE, tile

AWKWARD = "<b>$1 & $2</b> å"


@cache
def learned(preset):
    objects = drawings.objects()
    pictures = [objects[name] for name in ("coffee", "sardines", "mint-tea")]
    return graphrec.Recognizer(preset, workers=1).fit(pictures, ["coffee", AWKWARD, 7])


def coffee(height=256, width=256):
    canvas = np.full((height, width, 3), 128, np.uint8)
    drawings.paste(canvas, drawings.objects()["coffee"], (119.5, 127.5))
    return canvas


def coloured(picture, colours):
    return np.any(
        [(np.abs(np.asarray(picture, int) - colour) < 12).all(axis=2) for colour in colours], axis=0
    )


def test_draw_marks_the_outline_and_leaves_the_rest():
    image = coffee(300, 500)
    (found,) = learned("model-graph").detect(image)
    picture = show.draw(image, [found])
    assert np.array_equal(image, coffee(300, 500))
    assert np.array_equal(np.asarray(picture)[:, 250:], image[:, 250:])
    left, _, _, bottom = map(round, found.box)
    marked = coloured(picture, PALETTE)
    assert marked[128, left - 1 : left + 2].any() and marked[bottom - 1 : bottom + 2, 120].any()
    assert np.array_equal(show.draw(image, []), image)


def test_draw_enlarges_a_tiny_image_and_keeps_tags_inside_the_frame():
    (found,) = learned("model-graph").detect(coffee())
    gone = replace(found, label="long " * 200, outline=found.outline - 1e9)
    picture = show.draw(np.zeros((40, 64), np.uint8), [gone])
    assert picture.size == (320, 200)
    assert coloured(picture, PALETTE).sum() > 1000


def test_tags_grow_with_the_photo_and_avoid_each_other():
    def tag_area(side, colours):
        square = np.array([(1, 1), (3, 1), (3, 3), (1, 3)]) * side / 4
        picture = annotate(
            Image.new("RGB", (side, side)), [Mark(square, "a label", each) for each in colours]
        )
        return coloured(picture, colours[-1:])[:, side * 3 // 8 : side * 5 // 8].mean()

    alone = tag_area(600, PALETTE[:1])
    assert tag_area(2400, PALETTE[:1]) == pytest.approx(alone, rel=0.35)
    assert tag_area(600, PALETTE[:2]) > 0.3 * alone


def test_labels_stay_distinct_with_no_installed_font(monkeypatch):
    monkeypatch.setattr(text, "FONTS", ())
    assert text.typeset("mjölk", 12)[0] in ("mjölk", "mjolk")
    assert text.typeset("茶\udcff", 12)[0] == "[8336][DCFF]"


def test_an_installed_font_gives_accents():
    if not any(map(text._face, text.FONTS[:3])):
        pytest.skip("no usual font is installed")
    assert text.typeset("Mellanmjo\u0308lk å\n", 12)[0] == "Mellanmjölk å"


def test_a_long_label_keeps_both_ends():
    line, font = text.typeset("Arla-Ecological-Medium-Fat-Milk 0.93", 14, 150)
    assert line.startswith("Arla") and line.endswith("0.93") and font.getlength(line) <= 150


def test_a_tile_shows_the_mask():
    cutout = learned("model-graph").examples_[0].cutout
    half = replace(cutout, mask=cutout.mask & (np.arange(140) < 70))
    picture = tile(half, 200, marked=True)
    assert coloured(picture, [EDGE])[100, 99:103].any()
    assert np.asarray(picture)[20:180, 110:160].min() > 150 > np.asarray(picture)[20:180, 40:90].mean()


def test_contact_sheet_selects_labels():
    recognizer = learned("model-graph")
    edges = [coloured(show.contact_sheet(recognizer, labels), [EDGE]).sum() for labels in (None, [7])]
    assert edges[0] > 2 * edges[1] > 0
    with pytest.raises(InputError, match="no label 'tea'"):
        show.contact_sheet(recognizer, ["tea"])


def test_the_reconstruction_is_the_least_squares_solution(monkeypatch):
    monkeypatch.setattr(reconstruction, "STEPS", 100)
    grey, nodes = (
        coffee().mean(axis=2, dtype=np.float32) / 255,
        np.array([(120, 100), (130, 100), (118, 131)]),
    )
    y, x = np.indices(grey.shape).reshape(2, -1)
    rows = []
    for node in nodes:
        for k in BANK.wave_vectors:
            dx, dy, deviation = node[0] - x, node[1] - y, BANK.sigma / np.hypot(*k)
            envelope = np.exp(-(dx**2 + dy**2) / (2 * deviation**2)) / (2 * np.pi * deviation**2)
            rows += [envelope * wave(k[0] * dx + k[1] * dy) for wave in (np.cos, np.sin)]
    a, jets = np.array(rows), BANK.at(grey, nodes)
    gram = a @ a.T + reconstruction.DAMPING**2 * np.eye(len(a))
    expected = a.T @ np.linalg.solve(gram, jets.view(np.float32).ravel())
    error = reconstruct(jets, nodes, grey.shape).ravel() - expected
    assert np.linalg.norm(error) < 0.03 * np.linalg.norm(expected)


def test_the_reconstruction_looks_like_the_image_near_the_nodes():
    from scipy.ndimage import gaussian_filter

    grey = gaussian_filter(coffee().mean(axis=2, dtype=np.float32) / 255, 1)
    nodes = np.mgrid[80:170:10, 80:170:10].reshape(2, -1).T
    image = reconstruct(BANK.at(grey, nodes), nodes, grey.shape)
    detail = [(each - gaussian_filter(each, 4))[80:160, 80:160].ravel() for each in (grey, image)]
    assert np.corrcoef(detail)[0, 1] > 0.9
    assert not image[:20].any()


@pytest.mark.parametrize("preset", PRESETS)
def test_explain_agrees_with_detect(preset, tmp_path):
    recognizer, image = learned(preset), coffee()
    mask = (image != 128).any(axis=2)
    why = recognizer.explain(image, mask)
    assert why.detections == recognizer.detect(image, mask)
    assert why.headline == "Found coffee."
    assert [each.example.label for each in why.verdicts if not each.reason] == ["coffee"]
    why.save(tmp_path / "new" / "why.png")
    assert np.array_equal(Image.open(tmp_path / "new" / "why.png"), Image.open(io.BytesIO(why._repr_png_())))


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (100, 100)])
def test_explain_takes_blank_images(preset, shape):
    recognizer, image = learned(preset), np.zeros(shape, np.uint8)
    assert recognizer.explain(image).headline.startswith(
        "Found" if recognizer.detect(image) else "Nothing found"
    )


def test_explain_names_the_best_rejected_candidate():
    image = coffee()
    image[:100] = drawings.clutter(100, 256, 0)
    why = learned("model-graph").single_threaded().set_params(threshold=0.999).explain(image)
    assert not why.detections
    assert "best candidate, coffee" in why.headline and "below the threshold of 0.999" in str(why)


def test_a_picture_is_not_saved_over_another_kind_of_file(tmp_path):
    (tmp_path / "model.grec").write_text("mine")
    with pytest.raises(InputError, match=r"model\.grec.*\.png"):
        show.save_picture(Image.new("RGB", (4, 4)), tmp_path / "model.grec")
    assert (tmp_path / "model.grec").read_text() == "mine"


def test_notebook_views_keep_labels_as_text():
    recognizer = learned("model-graph")
    found = recognizer.rank(drawings.objects()["sardines"])
    for html in (found._repr_html_(), found[0]._repr_html_(), recognizer._repr_html_()):
        assert "&lt;b&gt;$1 &amp; $2&lt;/b&gt; å" in html and "<b>" not in html
    assert "Nothing found" in type(found)()._repr_html_()
    assert "learned nothing" in graphrec.Recognizer()._repr_html_()
