"""What the command says: results on standard output, all else on standard error."""

import re
import sys
from collections.abc import Sequence
from enum import IntEnum

import click

_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Status(IntEnum):
    """The exit statuses other than success."""

    FAILED = 1
    USAGE = 2
    SOME_FAILED = 3
    DIFFERENCES = 4
    INTERRUPTED = 130
    CLOSED_PIPE = 141


def printable(text: object) -> str:
    """One line that cannot steer a terminal: control characters appear as their escapes."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text))


def say(text: object = "", err: bool = False) -> None:
    """Print some lines."""
    encoding = getattr(sys.stderr if err else sys.stdout, "encoding", None) or "utf-8"
    lines = "\n".join(map(printable, str(text).split("\n")))
    click.echo(lines.encode(encoding, "backslashreplace").decode(encoding), err=err)


def notice(text: object) -> None:
    """Print what is no result and no fault."""
    say(text, err=True)


def complain(error: object) -> None:
    """Print a fault."""
    say(f"Error: {error}", err=True)


def first_few(items: Sequence[object], count: int) -> list[str]:
    """The start of a long list, and how much more there is."""
    if len(items) <= count + 1:
        return list(map(printable, items))
    return [*map(printable, items[:count]), f"and {len(items) - count} more"]


def columns(rows: Sequence[Sequence[object]], indent: str = "") -> str:
    """Rows of cells, aligned."""
    cells = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(indent + "  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
