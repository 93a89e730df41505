"""Labels in pictures, in any script for which the computer has a font.

Pillow's own font holds little more than ASCII, so installed fonts come first.
"""

import unicodedata
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

from PIL import ImageDraw, ImageFont

FONTS = (
    *("DejaVuSans.ttf", "NotoSans-Regular.ttf", "LiberationSans-Regular.ttf"),
    *("Helvetica.ttc", "Arial Unicode.ttf", "segoeui.ttf", "arial.ttf"),
    *("NotoSansCJK-Regular.ttc", "wqy-zenhei.ttc", "DroidSansFallbackFull.ttf"),
    *("msyh.ttc", "malgun.ttf", "Nirmala.ttf", "FreeSerif.ttf", "unifont.otf"),
)
"""File names that Pillow looks for among the system's fonts, in order of preference."""


@cache
def _face(name: str | None) -> Any:
    try:
        return ImageFont.truetype(name, 16) if name else ImageFont.load_default(16)
    except OSError:
        return None


def _faces() -> Iterator[Any]:
    return filter(None, map(_face, (*FONTS, None)))


@lru_cache(4096)
def _has(face: Any, character: str) -> bool:
    """A font draws one and the same box for every character that it lacks."""
    return character == " " or bytes(face.getmask(character)) != bytes(face.getmask("\uffff"))


@lru_cache(64)
def _sized(face: Any, size: int) -> Any:
    return face.font_variant(size=size)


def typeset(text: object, size: float, room: float = float("inf")) -> tuple[str, Any]:
    """One line no wider than `room`, and the font for it.

    A long line loses its middle, since labels often differ only at their ends. A character that
    the font lacks loses its accent or is spelled as its code, so that labels stay distinct.
    """
    line = " ".join(unicodedata.normalize("NFC", str(text)).split())
    face = next((face for face in _faces() if all(_has(face, c) for c in line)), None)
    if face is None:
        face = max(_faces(), key=lambda face: sum(_has(face, c) for c in line))
        line = "".join(c if _has(face, c) else _stand_in(c) for c in line)
    font, shown, keep = _sized(face, max(1, round(size))), line, len(line)
    while keep > 2 and (width := font.getlength(shown)) > room:
        keep = max(2, min(keep - 1, int(keep * room / width)))
        shown = f"{line[: keep // 2]}…{line[keep // 2 - keep :]}"
    return shown, font


def _stand_in(character: str) -> str:
    base = unicodedata.normalize("NFKD", character)[0]
    return base if base.isascii() and base.isprintable() else f"[{ord(character):X}]"


def write(
    pen: ImageDraw.ImageDraw,
    xy: tuple[float, float],
    text: object,
    size: float,
    fill: Any,
    room: float = float("inf"),
    anchor: str = "lm",
) -> None:
    """Draw one line; by default `xy` is the middle of its left end."""
    line, font = typeset(text, size, room)
    pen.text(xy, line, fill, font, anchor)


def wrap(text: str, size: float, room: float) -> list[str]:
    """The text broken at spaces into lines that fit."""
    lines: list[str] = []
    for word in text.split():
        longer, font = typeset(f"{lines[-1]} {word}" if lines else word, size)
        if lines and font.getlength(longer) <= room:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
