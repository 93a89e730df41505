"""What every check begins with, and how it reports a breach."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from graphrec.api import Part
from graphrec.config.registry import check_part

P = TypeVar("P", bound=Part)


@contextmanager
def rule(name: str, words: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = f" ({type(error).__name__}: {error})" if str(error) else ""
        raise AssertionError(f"{name} breaks the rule that a part {words}{cause}") from error


def checked_name(kind: str, part: Part) -> str:
    name = type(part).__name__
    with rule(name, "is a dataclass whose parameters survive JSON"):
        check_part(kind, name, type(part))
        fresh(part)
    return name


def fresh(part: P) -> P:
    """A part with the same parameters that has learned nothing, made as loading a model makes it."""
    return type(part)(**json.loads(json.dumps(part.parameters())))
