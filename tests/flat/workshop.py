"""Parts drawn from signed distances, so that any pose is exact; and widgets drawn as a screen draws them."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from graphrec import Recognizer

STEEL, BELT, WINDOW = 200, 60, (238, 238, 238)


def disc(z, centre, radius):
    return np.abs(z - centre) - radius


def slab(z, centre, width, height):
    return np.maximum(np.abs((z - centre).real) - width / 2, np.abs((z - centre).imag) - height / 2)


def lever(z):
    """100 px long, with a boss, a hole, and a tooth on one side."""
    body = np.minimum.reduce([slab(z, 5, 90, 20), disc(z, -28, 22), slab(z, 40 + 20j, 20, 30)])
    return np.maximum(body, -disc(z, -28, 9))


def wheel(z, teeth=7):
    return np.maximum(np.abs(z) - 36 - 4 * np.cos(teeth * np.angle(z)), -disc(z, 0, 12))


def keyed_wheel(z):
    return np.maximum(wheel(z), -slab(z, 14, 8, 6))


def coin(z):
    return disc(z, 0, 25)


def pin(z, length=150):
    return np.minimum(slab(z, 0, length, 5), disc(z, length / 2, 5))


def frame(placed, size=(420, 300), seed=0, noise=1.5, blur=0.6, shade=STEEL, background=BELT):
    """uint8 (height, width), with each (shape, x, y, angle) or (shape, x, y, angle, scale)."""
    cover = np.zeros(size[::-1], np.float32)
    for shape, x, y, angle, *rest in placed:
        scale = rest[0] if rest else 1
        window = tuple(slice(max(0, int(at - 90 * scale)), int(at + 90 * scale)) for at in (y, x))
        rows, columns = np.arange(size[1])[window[0], None], np.arange(size[0])[window[1]]
        z = (columns - x + 1j * (rows - y)) * np.exp(1j * np.radians(angle)) / scale
        cover[window] = np.maximum(cover[window], (0.5 - shape(z) * scale).clip(0, 1))
    image = ndimage.gaussian_filter(background + (shade - background) * cover, blur)
    return (
        (image + noise * np.random.default_rng(seed).normal(size=image.shape))
        .round()
        .clip(0, 255)
        .astype("u1")
    )


def portrait(shape, scale=1, side=131, **camera):
    """An example whose middle pixel is the shape's origin."""
    return frame([(shape, side // 2, side // 2, 0, scale)], (side, side), **{"seed": 99, **camera})


def learn(*examples, labels=None, preset="parts", **settings):
    return Recognizer(preset, workers=1, **settings).fit(examples, labels or range(len(examples)))


def grid(shapes, seed=0):
    """Up to six shapes at random turns and fractions of a pixel, apart from each other."""
    rng = np.random.default_rng(seed)
    return [
        (shape, 70 + 140 * (n % 3) + rng.random(), 75 + 150 * (n // 3) + rng.random(), rng.uniform(-180, 180))
        for n, shape in enumerate(shapes)
    ]


def origin(found, side=131):
    return (found.matrix @ (side // 2, side // 2, 1))[:2]


def paired(detections, placed, within=1, side=131):
    """The one detection of each placed shape. There may be no others."""
    assert len(detections) == len(placed)
    pairs = [min(detections, key=lambda d: np.hypot(*(origin(d, side) - each[1:3]))) for each in placed]
    assert all(
        np.hypot(*(origin(d, side) - each[1:3])) < within for d, each in zip(pairs, placed, strict=True)
    )
    return pairs


def turn_between(one, other, period=360):
    return abs((one - other + period / 2) % period - period / 2)


def window(buttons, zoom=1, background=WINDOW, ink=(20, 20, 20), shift=0):
    """Buttons of 96 x 30 px in rows of four; each is a text, or a (text, colour)."""
    image = Image.new("RGB", (round(440 * zoom), round(100 * zoom)), background)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(14 * zoom)
    for number, button in enumerate(buttons):
        text, colour = (button, tuple(np.add(background, 12).tolist())) if isinstance(button, str) else button
        left, top, right, bottom = box_of(number)
        edges = [round(zoom * edge) for edge in (left + 3, top + 3, right - 3, bottom - 3)]
        pen.rounded_rectangle(edges, 4 * zoom, colour, (150, 150, 150))
        pen.text((zoom * (left + right) / 2 + shift, zoom * (top + bottom) / 2), text, ink, font, "mm")
    return np.array(image)


def box_of(number):
    left, top = 8 + 106 * (number % 4), 10 + 42 * (number // 4)
    return left, top, left + 96, top + 30


def cut(image, number):
    left, top, right, bottom = box_of(number)
    return image[top:bottom, left:right]


def buttons_found(detections, zoom=1):
    """The numbers of the buttons on which they lie."""
    middles = np.array([np.reshape(box_of(n), (2, 2)).mean(axis=0) * zoom for n in range(8)])
    distances = [np.hypot(*(middles - np.reshape(each.box, (2, 2)).mean(axis=0)).T) for each in detections]
    assert all(each.min() < 3 * zoom for each in distances)
    return sorted(int(each.argmin()) for each in distances)


def jpeg(image, quality):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "JPEG", quality=quality)
    return file.getvalue()
