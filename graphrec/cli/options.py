"""The arguments and options that several subcommands take."""

import ast
import json
import math
import os
import re
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from graphrec.errors import InputError

if TYPE_CHECKING:
    from graphrec.detection import Label
    from graphrec.recognizer import Recognizer

PATH = click.Path(readable=False)
"""Completed by the shell, and checked by whatever opens it."""


def _value(text: str) -> Any:
    """JSON, a Python literal such as `0.5,2`, names with commas between them, or else the text."""
    with suppress(ValueError, RecursionError):
        return json.loads(text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        if (literal := ast.literal_eval(text)) is not None:
            return literal
    return re.split(r"\s*,\s*", text) if re.fullmatch(r"[\w.-]+(\s*,\s*[\w.-]+)+", text) else text


def _keep(context: click.Context, key: str, value: Any) -> None:
    context.meta.setdefault("settings", {})[key] = value


def _keep_pairs(context: click.Context, _: click.Parameter, pairs: Iterable[str]) -> None:
    for pair in pairs:
        key, equals, text = map(str.strip, pair.partition("="))
        if not (key and equals and text):
            raise click.BadParameter(f"expected KEY=VALUE, such as rotation=15, not {pair!r}")
        _keep(context, key.replace("-", "_"), _value(text))


def _complete_keys(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from graphrec.recognizer import Recognizer

    return [f"{key}=" for key in Recognizer().get_params() if key.startswith(typed)]


def _complete_presets(_: click.Context, __: click.Parameter, typed: str) -> list[str]:
    from graphrec.config.presets import PRESETS

    return [name for name in PRESETS if name.startswith(typed)]


class _Box(click.ParamType):
    name = "LEFT,TOP,RIGHT,BOTTOM"

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> tuple[float, ...]:
        with suppress(ValueError):
            left, top, right, bottom = edges = tuple(map(float, re.split(r"[\s,]+", value.strip("()[] "))))
            if all(map(math.isfinite, edges)) and left < right and top < bottom:
                return edges
        self.fail(
            f"expected left, top, right and bottom in pixels, such as 10,20,110,80, not {value!r}", param, ctx
        )


def _shorthand(*names: str, **attributes: Any) -> Callable[[Any], Any]:
    """An option that stands for `--set NAME=VALUE`."""

    def keep(context: click.Context, option: click.Parameter, value: Any) -> None:
        if value is not None:
            _keep(context, str(option.name), value)

    return click.option(*names, callback=keep, expose_value=False, **attributes)


model = click.argument("model", type=PATH)
set_ = click.option(
    "--set",
    metavar="KEY=VALUE",
    multiple=True,
    callback=_keep_pairs,
    expose_value=False,
    shell_complete=_complete_keys,
    help="A setting of the recogniser, such as rotation=15 or scale=0.5,2. Repeat it for several.",
)
preset = _shorthand(
    "--preset",
    metavar="NAME",
    shell_complete=_complete_presets,
    help="default (objects in photos), parts (a fixed camera), screen (screenshots), "
    "category (kinds of unseen objects), model-graph or neural-map.",
)
threshold = _shorthand("--threshold", type=float, metavar="SCORE", help="The lowest score to report, 0 to 1.")
workers = _shorthand("-j", "--workers", type=int, metavar="N", help="Threads.  [default: every core]")
region = click.option("--region", type=_Box(), help="Search only this rectangle of each image.")
box = click.option("--box", type=_Box(), help="Learn only this rectangle of each example.")
masks = click.option("--masks", type=PATH, metavar="FOLDER", help="Masks that are named after their images.")


def recognizer(path: str | None = None, *, learning: bool = False) -> "Recognizer":
    """The saved model, or a new recogniser, with the command line's settings. One that is `learning`
    may not have all its labels yet."""
    from graphrec.recognizer import Recognizer, load

    settings = click.get_current_context().meta.get("settings", {})
    fresh = Recognizer().set_params(**settings)
    if path is None:
        return fresh
    saved = load(path)
    # Repeating what it was learned with is no change, though a tuple comes back from a file as a list.
    same = [key for key in settings if _as_json(settings[key]) == _as_json(getattr(saved, key))]
    saved.set_params(**{key: value for key, value in settings.items() if key not in same})._ready(empty=True)
    if not learning:
        match_thresholds(saved)
    return saved


def match_thresholds(recognizer: "Recognizer") -> None:
    """Give the thresholds that were typed to the labels that they spell, be those text or numbers."""
    typed = click.get_current_context().meta.get("settings", {}).get("threshold")
    if isinstance(typed, dict):
        own = {labels_typed(recognizer, [str(word)])[0]: value for word, value in typed.items()}
        recognizer.set_params(threshold=own)


def refuse_as_output(output: str | None, inputs: Iterable[object]) -> None:
    """No output may be an input, under any of its names. An input is a path or an open descriptor."""
    if output and os.path.isfile(output):  # noqa: PTH113 (Path.is_file raises without permission)
        for each in inputs:
            with suppress(OSError):
                if isinstance(each, str | int) and "\0" not in str(each) and os.path.samefile(each, output):  # noqa: PTH121
                    raise InputError(f"{output} exists and is one of the inputs: choose another name")


def _as_json(value: Any) -> str:
    return json.dumps(value, default=repr, skipkeys=True)


def spelling(label: object) -> str:
    """A label as it would be typed."""
    return unicodedata.normalize("NFC", str(label))


def labels_typed(recognizer: "Recognizer", typed: Iterable[str]) -> list["Label"]:
    """The model's labels that these words spell, be they text or numbers."""
    labels = recognizer.model_.examples.classes
    known = {spelling(label): label for label in labels} | {x: x for x in labels if isinstance(x, str)}
    found = [known.get(word, known.get(spelling(word))) for word in typed]
    for word, label in zip(typed, found, strict=True):
        if label is None:
            from difflib import get_close_matches

            close = " or ".join(map(repr, get_close_matches(word, known)))
            hint = f"did you mean {close}?" if close else "`graphrec info` lists those that it has"
            raise InputError(f"the model has no label {word!r}; {hint}")
    return [label for label in dict.fromkeys(found) if label is not None]
