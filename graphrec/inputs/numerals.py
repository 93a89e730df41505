"""Numbers as the spreadsheets of different countries write them."""

import re
import unicodedata
from collections.abc import Iterable

from graphrec.errors import InputError

LARGEST = 1e9
UNIT = re.compile(r"(°|deg(rees)?|px)$", re.IGNORECASE)
SPACED_THOUSANDS = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3}(?!\d))")
EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
"""`1,234` is a little over one or over a thousand."""
NUMBER = {
    point: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{point}\d*)?([eE][-+]?\d+)?")
    for point, group in (".,", ",.")
}


def _bare(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).replace("\u2212", "-")
    return SPACED_THOUSANDS.sub("", UNIT.sub("", plain).strip())


def _points(text: str) -> list[str]:
    """The decimal marks under which this is a number."""
    return [point for point, pattern in NUMBER.items() if pattern.fullmatch(text)]


class Numerals:
    """Reads one table's numbers, by the decimal mark that its unmistakable ones use."""

    def __init__(self, texts: Iterable[str], usual_point: str) -> None:
        self.proven = {points[0] for text in texts if len(points := _points(_bare(text))) == 1}
        self.usual_point = usual_point

    def __call__(self, text: str) -> float:
        bare = _bare(text)
        points = _points(bare)
        if either := EITHER.fullmatch(bare):
            if len(self.proven) > 1 or not (self.proven or either[1] == self.usual_point):
                whole = bare.replace(either[1], "")
                raise InputError(f"{text!r} is ambiguous: write {whole} or, for a fraction, {bare}0")
            points = [*self.proven, self.usual_point]
        try:
            number = float(bare.replace("." if points[0] == "," else ",", "").replace(",", "."))
        except (IndexError, ValueError):
            raise InputError(f"{text!r} is not a number") from None
        if abs(number) > LARGEST:
            raise InputError(f"{text!r} is too large")
        return number
