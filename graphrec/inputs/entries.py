"""What the readers of example sets have in common."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from graphrec.detection import Label, Pose
from graphrec.errors import InputError
from graphrec.inputs.files import folded
from graphrec.inputs.outlines import Outline

Box = tuple[float, float, float, float]


@dataclass
class Entry:
    """One object in one image; or, with no label, an image without objects."""

    image: str
    label: Label | None
    mask: str | Outline | None = None
    box: Box | None = None
    pose: Pose | None = None
    categories: dict[str, Label | None] = field(default_factory=dict)


@dataclass
class Listing:
    """What a reader found."""

    layout: str
    entries: list[Entry]
    remarks: list[str] = field(default_factory=list)
    """What it passed over, in words."""
    crowds: list[Entry] = field(default_factory=list)
    """Regions whose objects are not told apart."""
    faults: list[str] = field(default_factory=list)
    """Of the rows or annotations that gave no entry."""


def counted(count: int, noun: str) -> str:
    """`1 mask`, `2 masks`."""
    return f"{count} {noun}{'s' * (count != 1)}"


def refuse(faults: Sequence[str]) -> None:
    """Raise one error that lists all faults, if there are any."""
    if faults:
        raise InputError(faults[0] if len(faults) == 1 else "\n  ".join([f"{len(faults)} faults:", *faults]))


class Finder:
    """Finds the files that a label file names, as the system that it was written on would."""

    def __init__(self, folders: Sequence[Path], names: Sequence[str]) -> None:
        """Names are relative to the first of `folders` that holds any of the first few."""
        self.listings: dict[Path, dict[str, list[str]]] = {}
        relative = [name for name in names if name and not name.startswith("/")][:50]
        holding = (folder for folder in folders if any(self._under(folder, name) for name in relative))
        self.folder = next(holding, folders[0])

    def existing(self, name: str) -> str | None:
        """The path of a name, if there is such a file."""
        path = self._under(self.folder, name) if name else None
        return str(path) if path else None

    def __call__(self, name: str) -> str:
        """The path of a name. One that is missing is left for whoever opens it to report."""
        return self.existing(name) or str(self.folder / name.replace("\\", "/"))

    def _under(self, folder: Path, name: str) -> Path | None:
        if os.path.lexists(folder / name):
            return folder / name
        for part in Path(name.replace("\\", "/")).parts:
            if not os.path.lexists(folder / part):
                spellings = self._listing(folder).get(folded(part), [])
                if len(spellings) != 1:
                    return None
                part = spellings[0]
            folder /= part
        return folder

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self.listings:
            self.listings[folder] = {}
            with suppress(OSError):
                for path in folder.iterdir():
                    self.listings[folder].setdefault(folded(path.name), []).append(path.name)
        return self.listings[folder]
