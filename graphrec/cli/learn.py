"""The subcommands that write a model: `learn` and `forget`."""

import os
import warnings
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from graphrec.cli import options
from graphrec.cli.console import Status, first_few, notice, printable, say
from graphrec.errors import BadExamplesError, InputError, ModelError

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer


@click.command(short_help="Learn objects from example pictures.")
@click.argument("examples", nargs=-1, type=options.PATH)
@click.option(
    "-o", "--output", "model", required=True, type=options.PATH, metavar="MODEL", help="The model file."
)
@click.option("--add", is_flag=True, help="Add to MODEL, or start it if there is none.")
@click.option("--force", is_flag=True, help="Replace MODEL.")
@click.option("--label", metavar="LABEL", help="Give all of these examples this label.")
@click.option(
    "--not",
    "counters",
    multiple=True,
    type=options.PATH,
    metavar="PATH",
    help="Counter-examples: what they match best is not reported. Repeat it for several.",
)
@click.option("--skip-bad", is_flag=True, help="Learn the rest if some examples are bad, and list those.")
@options.masks
@options.box
@click.option("--whole", is_flag=True, help="Learn whole pictures: use no mask, and keep the background.")
@options.preset
@options.set_
@options.workers
def learn(
    examples: Sequence[str],
    model: str,
    add: bool,
    force: bool,
    label: str | None,
    counters: Sequence[str],
    skip_bad: bool,
    masks: str | None,
    box: tuple[float, ...] | None,
    whole: bool,
) -> None:
    """Learn the objects in EXAMPLES, and save the model.

    EXAMPLES is a folder with a folder for each label, a folder of pictures named after their labels,
    a CSV manifest, a COCO file, or pictures. If any is bad, all bad ones are listed and nothing is
    written, unless --skip-bad is given.

    \b
      graphrec learn examples -o model.grec
      graphrec learn front.jpg back.jpg --label mug -o model.grec --add
      graphrec learn tray.png --box 40,60,180,160 --label clip --preset parts -o clips.grec
      graphrec learn --not look-alike.jpg -o model.grec --add
    """
    if not examples and not (counters and add):
        raise click.UsageError("Give EXAMPLES, or --not PATH with --add.")
    if label is not None and not examples:
        raise click.UsageError("--label names EXAMPLES; a counter-example has no label.")
    if add and force:
        raise click.UsageError("--add keeps what MODEL knows and --force replaces it: choose one.")
    if whole and masks:
        raise click.UsageError("--whole uses no masks, so it cannot go with --masks.")
    if label == "":
        raise click.UsageError("--label is empty.")
    from graphrec.inputs.entries import counted
    from graphrec.saving.storage import locked

    with locked(model):
        exists = os.path.lexists(model)
        if exists and not (add or force):
            raise ModelError(f"{model} exists: use --add to add to it, or --force to replace it")
        adding = exists and add
        recognizer = options.recognizer(model if adding else None, learning=True)
        arguments, left_out = _read(examples, counters, masks, label, skip_bad)
        options.refuse_as_output(
            model, [*examples, *counters, *arguments["images"], *(arguments["masks"] or ())]
        )
        if box:
            if arguments["boxes"]:
                raise click.UsageError("EXAMPLES have boxes of their own, so they cannot go with --box.")
            # Beside examples, counter-examples are other pictures, to which the box does not apply.
            arguments["boxes"] = [None if examples and each is None else box for each in arguments["labels"]]
        if whole:
            arguments["masks"] = False
        before = len(recognizer.examples_) if adding else 0
        if adding:  # the folder `7` belongs to the label 7 of a model that was learned in Python
            known = {options.spelling(each): each for each in recognizer.model_.examples.classes}
            arguments["labels"] = [
                None if each is None else known.get(options.spelling(each), each)
                for each in arguments["labels"]
            ]
        left_out += _teach(recognizer, arguments, skip_bad)
        options.match_thresholds(recognizer)
        recognizer.save(model)
    for fault in left_out:
        notice(f"Left out {printable(fault)}")
    learned = counted(len(recognizer.examples_) - before, "example")
    bad = f", and left out {len(left_out)}" if left_out else ""
    say(f"Learned {learned}{bad}. {_holdings(model, recognizer)}")
    if left_out:
        raise click.exceptions.Exit(Status.SOME_FAILED)


def _teach(recognizer: "Recognizer", arguments: dict[str, Any], skip_bad: bool) -> list[str]:
    """Add the examples, and return the faults of those left out. Some faults show only once the readable
    examples have been described, so it may take more than one attempt."""
    from graphrec.inputs.entries import refuse

    left_out: list[str] = []
    while True:
        try:
            with warnings.catch_warnings(record=True) as skipped:
                warnings.simplefilter("always", UserWarning)
                recognizer.partial_fit(**arguments)
            break
        except BadExamplesError as error:
            if not skip_bad:
                raise
            left_out += error.faults.values()
            arguments = _without(arguments, error.faults)
            if not arguments["images"]:
                refuse(left_out)
    for line in first_few([warning.message for warning in skipped], 20):
        notice(line)
    return left_out


def _without(columns: Any, rows: Container[int]) -> Any:
    """The keywords of `fit`, or one of them, without these rows."""
    if isinstance(columns, dict):
        return {name: _without(column, rows) for name, column in columns.items()}
    return columns and [value for row, value in enumerate(columns) if row not in rows]


def _read(
    paths: Sequence[str], counters: Sequence[str], masks: str | None, label: str | None, skip_bad: bool
) -> tuple[dict[str, Any], list[str]]:
    """The keywords of `fit` for all of these sets together, and the faults of the rows left out. Says what
    each set was taken for."""
    from graphrec.inputs.sets import read_examples

    sets, faults, left_out = [], [], []
    for number, path in enumerate([*paths, *counters]):
        is_counter = number >= len(paths)
        try:
            found = read_examples(path, masks, skip_bad)
            if label is None and not is_counter:
                say(f"{path}: {found.layout}")
            else:
                boxed = found.boxes is not None
                found = replace(
                    found, labels=[None if boxed and x is None else label or "" for x in found.labels]
                )
            if skip_bad:
                left_out += [*(f"{path}: {fault}" for fault in found.left_out), *found.unlabelled()]
            own = found.fit_arguments(skip_unlabelled=skip_bad)
            sets.append({**own, "labels": [None] * len(own["images"])} if is_counter else own)
        except InputError as error:
            faults.append(str(error))
    if faults:
        raise InputError("\n  ".join(faults))

    def joined(columns: list[list[Any] | None]) -> list[Any] | None:
        filled = (column or [None] * len(each["images"]) for column, each in zip(columns, sets, strict=True))
        return [value for column in filled for value in column] if any(columns) else None

    arguments: dict[str, Any] = {
        key: joined([each[key] for each in sets]) for key in sets[0].keys() - {"categories"}
    }
    categories = [each["categories"] or {} for each in sets]
    for path, own in zip(paths, categories, strict=False):
        if own.keys() != categories[0].keys():
            raise InputError(
                f"{paths[0]} has the categories {list(categories[0])}, but {path} has {list(own)}"
            )
    arguments["categories"] = {
        name: joined([own.get(name) for own in categories]) for name in categories[0]
    } or None
    if not arguments["images"]:
        fault = f"{', '.join([*paths, *counters])}: there are no labelled objects to learn"
        raise InputError("\n  ".join([fault, *left_out]))
    counts = Counter(arguments["labels"])
    if named := [f"{name} ({count})" for name, count in counts.items() if name is not None]:
        say(f"Labels: {', '.join(first_few(named, 40))}")
    if counts[None]:
        say(f"Counter-examples: {counts[None]}")
    return arguments, left_out


def _holdings(model: str, recognizer: "Recognizer") -> str:
    from graphrec.inputs.entries import counted

    counters, labels = recognizer.model_.examples.counter_examples, len(recognizer.model_.examples.classes)
    examples = len(recognizer.model_.examples) - counters
    rest = f", and {counted(counters, 'counter-example')}" if counters else ""
    return f"{model} holds {counted(examples, 'example')} of {counted(labels, 'label')}{rest}."


@click.command(short_help="Remove labels or examples from a model.")
@options.model
@click.argument("labels", nargs=-1)
@click.option(
    "--example", "ids", type=int, multiple=True, metavar="ID", help="One example. Repeat it for several."
)
@click.option("--not", "counters", is_flag=True, help="Every counter-example.")
@options.workers
def forget(model: str, labels: Sequence[str], ids: Sequence[int], counters: bool) -> None:
    """Remove every example of LABELS from MODEL, or single examples by their ids.

    `graphrec info MODEL --examples` lists the ids. If any label or id is unknown, nothing changes.
    """
    if not (labels or ids or counters):
        raise click.UsageError("Name a label to forget, or give --example ID or --not.")
    from graphrec.inputs.entries import counted
    from graphrec.saving.storage import locked

    with locked(model):
        recognizer = options.recognizer(model)
        before = recognizer.examples_
        doomed = {*options.labels_typed(recognizer, labels), *[None] * counters}
        if counters and not recognizer.model_.examples.counter_examples:
            raise InputError("the model has no counter-examples")
        recognizer.forget(example=[*ids, *(each.id for each in before.values() if each.label in doomed)])
        recognizer.save(model)
    gone = len(before) - len(recognizer.examples_)
    say(f"Forgot {counted(gone, 'example')}. {_holdings(model, recognizer)}")
