"""Example sets listed in a CSV file, as spreadsheets save it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from graphrec.detection import Pose
from graphrec.errors import InputError
from graphrec.inputs.entries import Box, Entry, Finder, Listing
from graphrec.inputs.files import read_text
from graphrec.inputs.numerals import Numerals

DELIMITERS = ",;\t|"
TITLE_ROWS = 50
PATH = ("path", "imagepath", "filepath", "file", "filename", "imagefile", "image", "imagename", "photo")
LABEL = ("label", "labelname", "class", "classname", "object", "name", "category")
MASK = ("mask", "maskpath", "maskfile", "maskfilename")
BY_SIZE = (("x", "y", "width", "height"), ("x", "y", "w", "h"), ("left", "top", "width", "height"))
BOXES = (
    ("box",),
    ("left", "top", "right", "bottom"),
    ("xmin", "ymin", "xmax", "ymax"),
    ("x1", "y1", "x2", "y2"),
    ("x0", "y0", "x1", "y1"),
    *BY_SIZE,
)
POSE = re.compile(r"pose(\d|[xyz]|angle|yaw|pitch|roll|azimuth|elevation|deg|degrees)?")
CATEGORY = re.compile(r"(?:super|sub)?[-_ ]?category\W*\d*|category[-_:. ]+(.+)", re.IGNORECASE)
NOTHING = frozenset({"", "-", "\u2013", "\u2014", "na", "n/a", "#n/a", "nan", "none", "null"})
"""What people and programs put in an optional cell that has no value."""

Row = tuple[int, list[str]]
"""A line number and its cells."""


def _key(heading: str) -> str:
    """`Image Path`, `image_path` and `Left (px)` without their case, spacing and units."""
    return re.sub(r"[(\[].*[)\]]|[\W_]", "", heading[:100].casefold())


class Columns:
    """Which column holds what."""

    def __init__(self, headings: Sequence[str]) -> None:
        self.headings, self.keys = headings, [_key(heading) for heading in headings]
        edges = [re.sub(r"^b?box(?=.)", "", key) for key in self.keys]
        self.path, self.label, self.mask = self._first(PATH), self._first(LABEL), self._first(MASK)
        names = next((names for names in BOXES if set(names) <= set(edges)), ())
        self.box, self.by_size = [edges.index(name) for name in names], names in BY_SIZE
        self.pose = [column for column, key in enumerate(self.keys) if POSE.fullmatch(key)]
        self.categories = {
            found[1] or heading.casefold(): column
            for column, heading in enumerate(headings)
            if column != self.label and (found := CATEGORY.fullmatch(heading))
        }
        self.used = {self.path, self.label, self.mask, *self.box, *self.pose, *self.categories.values()}
        parts = {"bbox", *(name for names in BOXES for name in names)} - {"width", "height", "w", "h"}
        self.part_of_box = [] if self.box else [h for h, e in zip(headings, edges, strict=True) if e in parts]

    def _first(self, names: Sequence[str]) -> int | None:
        return next((self.keys.index(name) for name in names if name in self.keys), None)

    def remarks(self) -> list[str]:
        """What a user might not expect."""
        unused = [repr(name) for column, name in enumerate(self.headings) if name and column not in self.used]
        remarks = [] if "label" in self.keys else [f"labels from {self.headings[self.label or 0]!r}"]
        return remarks + ([f"unused columns: {', '.join(unused)}"] if unused else [])

    def check(self) -> None:
        """Refuse a header that could be misread."""
        counts = Counter(self.keys)
        for column, key in enumerate(self.keys):
            if column in self.used and counts[key] > 1:
                raise InputError(f"two columns are headed {self.headings[column]!r}")
        if self.part_of_box:
            raise InputError(
                f"the columns {', '.join(self.part_of_box)} do not make a box: "
                "head them left, top, right, bottom or x, y, width, height"
            )


def _rows(text: str, delimiter: str, strict: bool) -> Iterator[Row]:
    """The rows that are not blank."""
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: a quotation mark is misplaced or never closed ({error})") from None


def _header(text: str) -> tuple[str, int, Columns]:
    """The delimiter, line and columns of the first row that names a path and a label."""
    for delimiter in DELIMITERS:
        with suppress(InputError):
            for line, cells in islice(_rows(text, delimiter, strict=False), TITLE_ROWS):
                keys = set(map(_key, cells))
                if keys.intersection(PATH) and keys.intersection(LABEL):
                    return delimiter, line, Columns(cells)
    start = text.strip().partition("\n")[0].strip()[:60]
    raise InputError(
        f"no row has the headings path and label; it begins {start!r}" if start else "it is empty"
    )


def read_manifest(path: Path) -> Listing:
    """One entry for each row. One error lists every row that is bad."""
    text = read_text(path)
    if "\0" in text:
        raise InputError('this is not UTF-8 text: save it as "CSV UTF-8"')
    delimiter, header_line, columns = _header(text)
    columns.check()
    rows = [
        (line, cells + [""] * (len(columns.keys) - len(cells)))
        for line, cells in _rows(text, delimiter, strict=True)
        if line > header_line and cells != columns.headings
    ]
    table = _Table(path.parent, columns, [cells for _, cells in rows], delimiter)
    entries, faults = [], []
    for line, cells in rows:
        try:
            entries.append(table.entry(cells))
        except InputError as error:
            faults.append(f"line {line}: {error}")
    return Listing("CSV manifest", entries, columns.remarks(), faults=faults)


class _Table:
    """Turns rows into entries."""

    def __init__(self, folder: Path, columns: Columns, rows: Sequence[list[str]], delimiter: str) -> None:
        self.columns, self.decimal_commas = columns, delimiter == ";"
        self.find_image = Finder([folder, folder / "images", Path()], [self._path(row) for row in rows])
        self.find_mask = Finder([folder, folder / "masks", Path()], [self._mask(row) for row in rows])
        texts = (text for row in rows for text in (*self._edges(row), *self._angles(row)))
        self.number = Numerals(texts, "," if self.decimal_commas else ".")

    def _path(self, cells: list[str]) -> str:
        return cells[self.columns.path or 0]

    def _mask(self, cells: list[str]) -> str:
        name = "" if self.columns.mask is None else cells[self.columns.mask]
        return "" if name.casefold() in NOTHING else name

    def _edges(self, cells: list[str]) -> list[str]:
        texts = [cells[column] for column in self.columns.box]
        return _filled(_pieces(texts[0], 4) if len(texts) == 1 else texts)

    def _angles(self, cells: list[str]) -> list[str]:
        texts = [cells[column] for column in self.columns.pose]
        return _filled(_pieces(texts[0], 1) if len(texts) == 1 else texts)

    def entry(self, cells: list[str]) -> Entry:
        columns = self.columns
        if any(cells[len(columns.keys) :]):
            raise InputError(
                "it has more cells than there are headings; put quotes round a cell with a comma"
            )
        name, label, mask = self._path(cells), cells[columns.label or 0], self._mask(cells)
        if not name:
            raise InputError("the path is missing")
        if "\n" in name or "\r" in name:
            raise InputError("the path runs over several lines")
        entry = Entry(self.find_image(name), _word(label), self.find_mask(mask) if mask else None)
        entry.box, entry.pose = self._box(self._edges(cells)), self._pose(self._angles(cells))
        entry.categories = {name: _word(cells[column]) for name, column in columns.categories.items()}
        if not label and (entry.box or entry.mask or entry.pose is not None):
            raise InputError("the label is missing")
        return entry

    def _box(self, texts: list[str]) -> Box | None:
        if not texts:
            return None
        if len(texts) != 4 or not all(texts):
            raise InputError(f"a box needs four numbers, not {' '.join(texts).strip()!r}")
        left, top, right, bottom = map(self.number, texts)
        if max(right, bottom) <= 1:
            raise InputError("a box must be in pixels, not in fractions of the image")
        if self.columns.by_size:
            right, bottom = left + right - 1, top + bottom - 1
        if right < left or bottom < top:
            raise InputError(
                f"the box {' '.join(texts)} ends before it begins; give left, top, right, bottom"
            )
        return left, top, right, bottom

    def _pose(self, texts: list[str]) -> Pose | None:
        angles = tuple(map(self.number, texts))
        return None if not angles else angles[0] if len(angles) == 1 else angles


def _word(cell: str) -> str | None:
    """A label or category. A pasted no-break space must not make a second one that looks the same."""
    return cell.replace("\u00a0", " ") or None


def _filled(texts: list[str]) -> list[str]:
    return [] if all(text.casefold() in NOTHING for text in texts) else texts


def _pieces(cell: str, usual: int) -> list[str]:
    """The numbers of one cell: `1 2`, `1;2` or `[1, 2]`. Bare commas part them only within brackets
    or where that gives the usual count, since `1,5` is one angle."""
    inner = cell.strip("[]() ")
    if cell.startswith("(") and "," not in inner and " " not in inner:
        return [cell]  # an accountant's negative number, perhaps: let it be refused
    pieces = re.split(r"\s*[;|]\s*|,? +(?=[-+\u2212.\d])", inner)
    bracketed = cell.startswith(("[", "(")) and usual == 1
    return inner.split(",") if len(pieces) == 1 and (bracketed or inner.count(",") == usual - 1) else pieces
