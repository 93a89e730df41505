"""Learn a small model of each preset from the demo's drawings, and record its answers.

    python tests/saved_models/regenerate.py

The saved files stand for users' models. Once a version is released, a change that makes their test
fail needs a migration, not new files.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import graphrec
from graphrec.config.presets import PRESETS
from graphrec.demo import drawings

FOLDER = Path(__file__).parent
KINDS = {"mint-tea": "packet", "sardines": "packet", "gear": "part"}
SIDE = 96


@cache
def examples():
    """The keywords of `fit`: three drawings on black, with masks, poses and categories."""
    images, masks = [], []
    for label in KINDS:
        rgba, image, cover = drawings.objects()[label], *np.zeros((2, SIDE, SIDE, 3), np.uint8)
        white = np.dstack([np.full_like(rgba[..., :3], 255), rgba[..., 3]])
        for canvas, paint in ((image, rgba), (cover, white)):
            drawings.paste(canvas, paint, (SIDE / 2, SIDE / 2), scale=0.85 * SIDE / max(rgba.shape))
        images.append(image)
        masks.append(cover[..., 0] > 127)
    categories = {"kind": list(KINDS.values())}
    return {
        "images": images,
        "labels": list(KINDS),
        "masks": masks,
        "poses": [0, 90, 180],
        "categories": categories,
    }


def queries():
    """Each example, a little darker and moved."""
    return [np.roll(image - image // 8, (1, 2), axis=(0, 1)) for image in examples()["images"]]


def packed_examples():
    """A picture that is kept exactly, and one with too much grain for that."""
    plain = drawings.objects()["sardines"][..., :3]
    grain = np.random.default_rng(0).integers(-4, 5, plain.shape)
    return {"mint-tea": examples()["images"][0], "sardines": (plain + grain).clip(0, 255).astype(np.uint8)}


def learn(preset):
    return graphrec.Recognizer(preset, workers=1).fit(**examples())


def answer(recognizer, image):
    best = recognizer.rank(image)[0].to_dict()
    return {name: best[name] for name in ("label", "example", "categories", "pose", "score", "box")}


def write_packed():
    pictures = packed_examples()
    recognizer = graphrec.Recognizer(memory=("nearest", {"bits": 4}), workers=1)
    recognizer.fit(list(pictures.values()), list(pictures), masks=False).save(FOLDER / "format-2.grec")


def main():
    paths = [FOLDER / f"{label}.png" for label in KINDS]
    for path, image in zip(paths, queries(), strict=True):
        Image.fromarray(image).save(path, optimize=True)
    for preset in PRESETS:
        recognizer = learn(preset)
        recognizer.save(FOLDER / f"{preset}.grec")
        answers = {path.name: answer(recognizer, path) for path in paths}
        (FOLDER / f"{preset}.json").write_text(json.dumps(answers, indent=1) + "\n")
    write_packed()


if __name__ == "__main__":
    main()
