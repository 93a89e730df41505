"""The subcommands that write a model: `learn` and `forget`."""

import os
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import click

from graphrec.cli import options
from graphrec.cli.console import first_few, notice, say
from graphrec.errors import InputError, ModelError

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer


@click.command(short_help="Learn objects from example pictures.")
@click.argument("examples", nargs=-1, required=True, type=options.PATH)
@click.option(
    "-o", "--output", "model", required=True, type=options.PATH, metavar="MODEL", help="The model file."
)
@click.option("--add", is_flag=True, help="Add to MODEL, or start it if there is none.")
@click.option("--force", is_flag=True, help="Replace MODEL.")
@click.option("--label", metavar="LABEL", help="Give all of these examples this label.")
@options.masks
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
    masks: str | None,
    whole: bool,
) -> None:
    """Learn the objects in EXAMPLES, and save the model.

    EXAMPLES is a folder with a folder for each label, a folder of pictures named after their labels,
    a CSV manifest, a COCO file, or pictures. If any is bad, all bad ones are listed and nothing is
    written.

    \b
      graphrec learn examples -o model.grec
      graphrec learn front.jpg back.jpg --label mug -o model.grec --add
    """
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
        recognizer = options.recognizer(model if adding else None)
        arguments = _read(examples, masks, label)
        options.refuse_as_output(model, [*examples, *arguments["images"], *(arguments["masks"] or ())])
        if whole:
            arguments["masks"] = False
        before = len(recognizer.examples_) if adding else 0
        if adding:  # the folder `7` belongs to the label 7 of a model that was learned in Python
            known = {options.spelling(each): each for each in recognizer.model_.labels}
            arguments["labels"] = [known.get(options.spelling(each), each) for each in arguments["labels"]]
        with warnings.catch_warnings(record=True) as skipped:
            warnings.simplefilter("always", UserWarning)
            recognizer.partial_fit(**arguments)
        for line in first_few([warning.message for warning in skipped], 20):
            notice(line)
        recognizer.save(model)
    say(f"Learned {counted(len(recognizer.examples_) - before, 'example')}. {_holdings(model, recognizer)}")


def _read(paths: Sequence[str], masks: str | None, label: str | None) -> dict[str, Any]:
    """The keywords of `fit` for all of these sets together. Says what each was taken for."""
    from graphrec.inputs.sets import read_examples

    sets, faults = [], []
    for path in paths:
        try:
            found = read_examples(path, masks)
            if label is None:
                say(f"{path}: {found.layout}")
            else:
                boxed = found.boxes is not None
                found = replace(found, labels=[None if boxed and x is None else label for x in found.labels])
            sets.append(found.fit_arguments())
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
    for path, own in zip(paths, categories, strict=True):
        if own.keys() != categories[0].keys():
            raise InputError(
                f"{paths[0]} has the categories {list(categories[0])}, but {path} has {list(own)}"
            )
    arguments["categories"] = {
        name: joined([own[name] for own in categories]) for name in categories[0]
    } or None
    if not arguments["images"]:
        raise InputError(f"{', '.join(paths)}: there are no labelled objects to learn")
    counts = [f"{name} ({count})" for name, count in Counter(arguments["labels"]).items()]
    say(f"Labels: {', '.join(first_few(counts, 40))}")
    return arguments


def _holdings(model: str, recognizer: "Recognizer") -> str:
    from graphrec.inputs.entries import counted

    examples, labels = len(recognizer.model_.examples), len(recognizer.model_.labels)
    return f"{model} holds {counted(examples, 'example')} of {counted(labels, 'label')}."


@click.command(short_help="Remove labels or examples from a model.")
@options.model
@click.argument("labels", nargs=-1)
@click.option(
    "--example", "ids", type=int, multiple=True, metavar="ID", help="One example. Repeat it for several."
)
@options.workers
def forget(model: str, labels: Sequence[str], ids: Sequence[int]) -> None:
    """Remove every example of LABELS from MODEL, or single examples by their ids.

    `graphrec info MODEL --examples` lists the ids. If any label or id is unknown, nothing changes.
    """
    if not (labels or ids):
        raise click.UsageError("Name a label to forget, or give --example ID.")
    from graphrec.inputs.entries import counted
    from graphrec.saving.storage import locked

    with locked(model):
        recognizer = options.recognizer(model)
        before, doomed = recognizer.examples_, options.labels_typed(recognizer, labels)
        for number in dict.fromkeys(ids):
            if number not in before or before[number].label not in doomed:
                recognizer.forget(example=number)
        for label in doomed:
            recognizer.forget(label)
        recognizer.save(model)
    gone = len(before) - len(recognizer.examples_)
    say(f"Forgot {counted(gone, 'example')}. {_holdings(model, recognizer)}")
