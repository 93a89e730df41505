"""What light and a camera do to a picture."""

from functools import cache

import cv2
import numpy as np

from graphrec.arrays import LUMA, Array
from training.world import paint
from training.world.chance import Chance
from training.world.render import Light
from training.world.supplies import Supplies

NOISE_SIDE = 1024


def light(rng: Chance, supplies: Supplies, even: bool = False) -> Light:
    """A lamp somewhere before and above; `even` is a catalogue's or a scanner's."""
    direction = np.array([rng.normal(0, 0.7), rng.normal(-0.5, 0.6), -1])
    room = cv2.addWeighted(
        supplies.photo(rng, 48, 48),
        0.35,
        cv2.merge([np.uint8(np.clip(130 + 90 * rng.field(48, 48, 5, 5), 0, 255))] * 3),
        0.7,
        0,
    )
    ambient = rng.uniform(0.8, 1) if even else rng.uniform(0.35, 0.85)
    return Light(direction / np.linalg.norm(direction), ambient, 300.0 if even else rng.spread(3, 60), room)


@cache
def _noise() -> Array:
    return Chance(0).normal(0, 16, (NOISE_SIDE, NOISE_SIDE, 3)).clip(-127, 127).astype(np.int8)


def photograph(rng: Chance, picture: Array, harshness: float) -> Array:
    """From a fixed camera's faint noise at 0 to a careless snapshot at 1."""
    height, width = picture.shape[:2]
    if rng.hit(harshness):
        picture = _unevenly_lit(rng, picture, harshness)
    saturation = np.exp(rng.normal(0, 0.22 * harshness))
    mixing = (
        saturation * np.eye(3) + (1 - saturation) * np.array(LUMA) + rng.normal(0, 0.02 * harshness, (3, 3))
    )
    picture = cv2.LUT(cv2.transform(picture, mixing), _tones(rng, harshness))
    if rng.hit(0.12 * harshness):
        streak = paint.turned(np.pad(np.ones((1, rng.whole(3, 8)), np.float32), 1), rng.uniform(0, 180))
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    elif rng.hit(0.65):
        picture = cv2.GaussianBlur(picture, (0, 0), rng.spread(0.4, 1.1) * rng.one([1] * 11 + [2.5]))
    if rng.hit(0.3 * harshness):
        amount = rng.uniform(0.3, 1.2)
        picture = cv2.addWeighted(picture, 1 + amount, cv2.GaussianBlur(picture, (7, 7), 1.5), -amount, 0)
    if rng.hit(0.85):
        y, x = rng.whole(0, NOISE_SIDE - height), rng.whole(0, NOISE_SIDE - width)
        strength = rng.spread(0.7, 3 + 5 * harshness) / 16
        picture = cv2.addWeighted(
            picture, 1, _noise()[y : y + height, x : x + width], strength, 0, dtype=cv2.CV_8U
        )
    if rng.hit(0.7 * harshness):
        picture = cv2.imdecode(
            cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, rng.whole(45, 95)])[1], 1
        )
    return picture


def _tones(rng: Chance, harshness: float) -> Array:
    """Exposure, white balance, gamma, contrast and haze as a table."""
    warmth, tint = rng.normal(0.04, 0.13 * rng.one([1, 1, 1, 2])), rng.normal(0, 0.03)
    gains = np.exp(harshness * (rng.normal(-0.08, 0.28) + np.array([0.7 * warmth, tint, -1.3 * warmth])))
    if rng.hit(0.15 * harshness):  # a webcam that burns out, or a dim room
        gains *= rng.one([rng.uniform(1.3, 2.1), rng.uniform(1.3, 2.1), rng.uniform(0.4, 0.7)])
    levels = (np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.22 * harshness)) * gains).clip(0, 1)
    levels += harshness * rng.uniform(-0.3, 0.7) * levels * (1 - levels) * (2 * levels - 1) * 1.5
    haze = harshness * rng.one([0, 0, 0.08, 0.2]) * rng.uniform(-0.4, 1)
    return np.rint(255 * (haze + (1 - haze) * levels)).clip(0, 255).astype(np.uint8)[:, None]


def _unevenly_lit(rng: Chance, picture: Array, harshness: float) -> Array:
    height, width = picture.shape[:2]
    rows, columns = height // 4 + 1, width // 4 + 1
    gain = np.exp(0.16 * harshness * rng.field(rows, columns, rng.whole(1, 4), rng.whole(1, 4)))
    if rng.hit(0.3):
        edge = rng.field(rows, columns, 2, 2) - rng.uniform(0, 1)
        gain *= 1 - rng.uniform(0.15, 0.55) * np.clip(edge * rng.spread(3, 30), 0, 1)
    gain = cv2.resize(cv2.convertScaleAbs(gain, alpha=128), (width, height))
    picture = cv2.multiply(picture, cv2.merge([gain] * 3), scale=1 / 128)
    if rng.hit(0.2):
        glare = np.clip(rng.field(rows, columns, 5, 5) - 0.8, 0, 1) * rng.uniform(40, 170)
        picture = cv2.add(picture, cv2.merge([cv2.resize(glare.astype(np.uint8), (width, height))] * 3))
    return picture
