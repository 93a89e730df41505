"""The HTML in which things show themselves in Jupyter."""

from collections.abc import Callable, Sequence
from html import escape
from typing import TypeVar

T = TypeVar("T")
ROWS = 50


def text(value: object) -> str:
    return escape(str(value)).encode(errors="backslashreplace").decode()


def block(*parts: str) -> str:
    """The classes keep MathJax away from labels with dollar signs."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def rest(count: int, shown: int) -> str:
    return f"<p>and {count - shown:,} more</p>" if count > shown else ""


def table(items: Sequence[T], cells: Callable[[T], dict[str, str]]) -> str:
    """A table with a row for each item, without the columns that would be empty."""
    if not items:
        return block("<p>Nothing found.</p>")
    rows = list(map(cells, items[:ROWS]))
    names = [name for name in rows[0] if any(row[name] for row in rows)]
    head = "".join(f"<th>{name}</th>" for name in names)
    body = "".join(f"<tr>{''.join(f'<td>{text(row[name])}</td>' for name in names)}</tr>" for row in rows)
    table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return block(table, rest(len(items), ROWS))
