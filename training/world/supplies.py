"""Pictures and lettering that the generator draws with. All of the pictures are free for any use."""

import math
import pickle
import string
from collections import deque
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from graphrec.arrays import Array
from training.world.chance import Chance

CLIP_ART = Path("/usr/share/openclipart/png")
"""The Open Clip Art Library, dedicated to the public domain."""
LEFT_OUT = ("cards", "logos", "flags", "gnome", "flat-theme", "lemon-theme")
"""Playing cards and logos resemble the real test sets; the rest repeat themselves."""
FONTS = Path("/usr/share/fonts")
FAMILIES = ("dejavu", "liberation", "lobster", "spartan", "comfortaa", "dancing", "kaushan", "cabin")
PHOTOS = (
    *("astronaut.png", "chelsea.png", "coffee.png", "rocket.jpg", "camera.png", "retina.jpg"),
    *("brick.png", "grass.png", "gravel.png", "hubble_deep_field.jpg", "text.png"),
)
"""Of scikit-image's samples, those that are in the public domain or under CC0."""
CLIP_SIDE, WORD_HEIGHT = 144, 44
EACH_STYLE = 25
"""Words in a row that share a typeface and a case."""


@dataclass
class Supplies:
    clips: list[Array]
    """uint8 RGBA."""
    words: list[Array]
    """uint8 coverage."""
    glyphs: list[Array]
    photos: list[Array]
    """uint8 RGB."""
    leftovers: deque[Array] = field(default_factory=lambda: deque(maxlen=400))
    """RGBA pictures of things from earlier worlds, which serve as clutter."""

    @classmethod
    def gather(cls, clips: int, words: int) -> Self:
        """At most so many clips, and so many words in the fonts that are installed."""
        rng = Chance(0)
        paths = [
            path
            for path in sorted(CLIP_ART.rglob("*.png"))
            if not path.is_symlink() and not any(word in str(path) for word in LEFT_OUT)
        ]
        faces = [path for path in sorted(FONTS.rglob("*.[ot]tf")) if _is_known_face(path)]
        fonts = [ImageFont.truetype(path, WORD_HEIGHT) for path in faces]
        fonts.append(ImageFont.load_default(WORD_HEIGHT))
        loaded = (_clip(paths[index]) for index in rng.permutation(len(paths))[:clips])
        styles = [
            (rng.one([str.upper, str.title, str.lower]), rng.one(fonts), rng.whole(0, 2) // 2)
            for _ in range(-(-words // EACH_STYLE))
        ]
        return cls(
            [clip for clip in loaded if clip is not None],
            [_lettering(case(_word(rng)), *face) for case, *face in styles for _ in range(EACH_STYLE)],
            [
                _lettering(rng.one(string.ascii_letters + string.digits), rng.one(fonts), 1)
                for _ in range(words // 4)
            ],
            [np.array(Image.open(str(files("skimage.data") / name)).convert("RGB")) for name in PHOTOS],
        )

    @classmethod
    def cached(cls, path: Path) -> Self:
        """The full supplies, gathered once into a scratch file."""
        if not path.exists():
            supplies = cls.gather(3500, 3000)
            if not supplies.clips:
                raise SystemExit(f"{CLIP_ART} is missing: install Debian's openclipart-png")
            path.write_bytes(pickle.dumps(supplies))
        return pickle.loads(path.read_bytes())

    def word(self, style: float, rng: Chance) -> Array:
        """One of the words in a style, which runs from 0 to 1."""
        first = EACH_STYLE * int(style * (len(self.words) // EACH_STYLE))
        return rng.one(self.words[first : first + EACH_STYLE])

    def photo(self, rng: Chance, width: int, height: int) -> Array:
        """A crop of a photo, turned and recoloured so that it seldom comes twice."""
        photo = rng.one(self.photos)
        span = min(photo.shape[:2]) * rng.spread(0.3, 1.3) / max(width, height)
        matrix = cv2.getRotationMatrix2D((width / 2, height / 2), rng.uniform(0, 360), span)
        matrix[:, 2] += rng.uniform(0.25, 0.75, 2) * photo.shape[1::-1] - (width / 2, height / 2)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(photo, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REFLECT)
        mixing = np.eye(3)[rng.permutation(3) if rng.hit(0.35) else range(3)] * rng.uniform(0.7, 1.3)
        mixing += rng.normal(0, 0.06, (3, 3))
        return cv2.transform(crop, mixing)

    def picture(self, rng: Chance) -> Array:
        """RGBA: a clip, a thing or a cut from a photo."""
        if self.leftovers and rng.hit(0.3):
            return rng.one(self.leftovers)
        if self.clips and rng.hit(0.8):
            return rng.one(self.clips)
        cover = cv2.circle(np.zeros((96, 96), np.uint8), (48, 48), rng.one([46, 70]), 255, -1, cv2.LINE_AA)
        return np.dstack([self.photo(rng, 96, 96), cover])


def _is_known_face(path: Path) -> bool:
    return any(family in str(path).lower() for family in FAMILIES) and "Math" not in path.name


def _clip(path: Path) -> Array | None:
    if path.stat().st_size > 150_000:
        return None
    try:
        image = Image.open(path)
    except Image.DecompressionBombError:
        return None
    if not 60**2 < math.prod(image.size) < 1000**2:
        return None
    rgba = image.convert("RGBA")
    rgba = rgba.crop(rgba.getchannel("A").getbbox())
    rgba.thumbnail((CLIP_SIDE, CLIP_SIDE), Image.Resampling.BOX)
    return np.array(rgba) if min(rgba.size) >= 16 else None


def _word(rng: Chance) -> str:
    if rng.hit(0.12):
        return str(rng.whole(1, 9999))
    return "".join(
        rng.one("aeiou" if rng.hit(0.4) else string.ascii_lowercase) for _ in range(rng.whole(3, 9))
    )


def _lettering(text: str, font: ImageFont.FreeTypeFont | ImageFont.ImageFont, stroke: int) -> Array:
    image = Image.new("L", (WORD_HEIGHT * (len(text) + 2), 2 * WORD_HEIGHT))
    ImageDraw.Draw(image).text((WORD_HEIGHT // 2, WORD_HEIGHT // 4), text, 255, font, stroke_width=stroke)
    return np.array(image.crop(image.getbbox()))
