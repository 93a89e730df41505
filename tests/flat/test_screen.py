"""The screen preset reports true copies only."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from flat.workshop import buttons_found, cut, jpeg, learn, window
from PIL import Image, ImageGrab, features

WORDS = ["Track 38", "Track 39", "Track 88", "Track 3", "Track 38", "Track 38.", "Trick 38", "Stop"]
FORM = """
import tkinter
root = tkinter.Tk()
root.geometry("+0+0")
for text in ("Send 15", "Send 16", "Send 18"):
    tkinter.Button(root, text=text, command=lambda text=text: print(text, flush=True)).pack(padx=20, pady=8)
root.update()
button = root.winfo_children()[1]
x, y = button.winfo_rootx(), button.winfo_rooty()
root.after(200, lambda: print(x, y, x + button.winfo_width(), y + button.winfo_height(), flush=True))
root.after(30000, root.destroy)
root.mainloop()
"""


def screen(*examples, **settings):
    return learn(*examples, preset="screen", **settings)


@pytest.fixture(scope="module")
def track():
    return cut(window(WORDS), 0)


def test_another_character_is_another_thing(track):
    found = screen(track).detect(window(WORDS))
    assert buttons_found(found) == [0, 4]
    assert [(each.score, each.angle, each.scale, each.symmetry) for each in found] == [
        pytest.approx((1, 0, 1, 1), abs=1e-3)
    ] * 2


@pytest.mark.parametrize(
    "image", [window(WORDS, shift=0.4), jpeg(window(WORDS), 60)], ids=["antialiased", "jpeg"]
)
def test_antialiasing_and_jpeg_do_not_matter(track, image):
    assert buttons_found(screen(track).detect(image)) == [0, 4]


def test_another_colour_is_another_thing_and_a_grey_example_is_grey():
    image = window([("Go", colour) for colour in [(170,) * 3, (120, 180, 250), (240, 150, 120), (110,) * 3]])
    for number in range(4):
        assert buttons_found(screen(cut(image, number)).detect(image)) == [number]


def test_a_disabled_button_is_not_reported(track):
    assert not screen(track).detect(window(WORDS, ink=(140, 140, 140)))


@pytest.mark.parametrize("zoom", [0.8, 1.25, 2])
def test_scale_covers_display_scaling(zoom):
    words = ["Open", "Close", "Print", "Quit"]
    found = screen(cut(window(words), 2), scale=(0.75, 2)).detect(window(words, zoom))
    assert buttons_found(found, zoom) == [2] and found[0].scale == pytest.approx(zoom, rel=0.08)


def test_polarity_any_covers_a_dark_theme(track):
    dark = window(WORDS, background=(45, 45, 48), ink=(230, 230, 230))
    assert not screen(track).detect(dark)
    assert buttons_found(screen(track, polarity="any").detect(dark)) == [0, 4]


def test_transparent_parts_match_anything(track):
    alpha = np.full(track.shape[:2], 255, np.uint8)
    alpha[7:24, 56:88] = 0
    found = screen(np.dstack([track, alpha])).detect(window(["Track 38", "Track 59", "Trick 38", "Stop"]))
    assert buttons_found(found) == [0, 1]


def test_a_cut_out_icon_is_found_on_any_background():
    y, x = np.indices((20, 20))
    solid = (x > 2) & (y < 18) & (x < y + 3) & (np.hypot(x - 7, y - 13) > 2.5)
    icon = np.dstack([np.full((20, 20, 3), (200, 40, 40)), solid * 255]).astype(np.uint8)
    image = np.zeros((60, 160, 3), np.uint8)
    image[:, 50:] = 240
    for left, colour in ((15, (200, 40, 40)), (65, (200, 40, 40)), (115, (40, 40, 200))):
        image[20:40, left : left + 20][solid] = colour
    assert sorted(round(each.matrix[0, 2]) for each in screen(icon).detect(image)) == [15, 65]


def test_a_word_within_a_button_is_no_rival_of_it(track):
    found = screen(track, track[8:23, 18:55]).detect(window(WORDS[:1]))
    assert sorted(each.label for each in found) == [0, 1]


@pytest.mark.parametrize(
    ("name", "settings", "least"),
    [("light", {}, 44), ("large", {"scale": (0.75, 2)}, 43), ("dark", {"polarity": "any"}, 38)],
)
def test_real_screenshots(data, name, settings, least):
    boxes, light = (
        json.loads((data / "screens/truth.json").read_text()),
        Image.open(data / "screens/light.png"),
    )
    recognizer = screen(*map(light.crop, boxes["light"].values()), labels=list(boxes["light"]), **settings)
    found = recognizer.detect(data / f"screens/{name}.png")
    assert len({each.label for each in found}) == len(found) >= least
    assert all(
        np.abs(np.reshape(boxes[name][d.label], (2, 2)).mean(axis=0) - d.center).max() < 4 for d in found
    )


def test_the_example_clicks_a_button_in_a_real_window(tmp_path):
    pytest.importorskip("tkinter")
    if not (shutil.which("Xvfb") and shutil.which("xdotool") and features.check("xcb")):
        pytest.skip("it needs Xvfb, xdotool and a Pillow that can grab the screen")
    with ExitStack() as stack:

        def start(*command, **keywords):
            process = stack.enter_context(
                subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **keywords)
            )
            stack.callback(process.terminate)
            return process

        server = start("Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "400x300x24")
        display = ":" + server.stdout.readline().strip()
        environment = {**os.environ, "DISPLAY": display}
        form = start(sys.executable, "-c", FORM, env=environment)
        box = tuple(map(int, form.stdout.readline().split()))
        ImageGrab.grab(box, xdisplay=display).save(tmp_path / "button.png")
        script = Path(__file__).parents[2] / "examples/click_button.py"
        subprocess.run(
            [sys.executable, script, tmp_path / "button.png"], env=environment, check=True, timeout=60
        )
        assert form.stdout.readline() == "Send 16\n"
