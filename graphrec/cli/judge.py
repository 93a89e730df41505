"""The subcommands that examine answers: `evaluate` and `explain`."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from graphrec.cli import options
from graphrec.cli.console import Status, columns, complain, notice, printable, say

if TYPE_CHECKING:
    from graphrec.detection import Label


@click.command(short_help="Measure a model on labelled images.")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="[MODEL] LABELLED")
@click.option("--report", type=options.PATH, metavar="PAGE.html", help="Write charts and the worst mistakes.")
@click.option(
    "--cross-validate",
    "by",
    type=click.Choice(["view", "object"]),
    help="Learn from LABELLED itself, holding out views or whole objects. MODEL only lends its settings.",
)
@click.option("--folds", type=click.IntRange(2), metavar="N", help="Folds to cross-validate.  [default: 5]")
@click.option(
    "--save-thresholds", is_flag=True, help="Fit a threshold for each label, and store them in MODEL."
)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
@options.masks
@options.threshold
@options.preset
@options.set_
@options.workers
def evaluate(
    paths: Sequence[str],
    report: str | None,
    by: str | None,
    folds: int | None,
    save_thresholds: bool,
    form: str,
    masks: str | None,
) -> None:
    """Measure MODEL on LABELLED: a folder with a folder for each label, a CSV manifest or a COCO file.

    Where there are boxes, it measures `detect`; otherwise `predict`.

    \b
      graphrec evaluate model.grec photos.json --report report.html
      graphrec evaluate model.grec photos.json --save-thresholds
      graphrec evaluate examples --cross-validate view
    """
    if not (len(paths) == 2 or (by and len(paths) == 1)):
        raise click.UsageError("Give MODEL and LABELLED, or LABELLED with --cross-validate.")
    if folds and not by:
        raise click.UsageError("--folds needs --cross-validate.")
    if save_thresholds and by:
        raise click.UsageError("--save-thresholds fits MODEL itself, so it cannot go with --cross-validate.")
    from graphrec import evaluation
    from graphrec.evaluation.results import listed
    from graphrec.inputs.sets import read_examples

    if report:
        evaluation.check_report(report)
    recognizer, labelled = options.recognizer(*paths[:-1]), read_examples(paths[-1], masks)
    options.refuse_as_output(report, [*paths, *labelled.images, *(labelled.masks or ())])
    notice(f"{paths[-1]}: {labelled.layout}")
    if by:
        result = evaluation.cross_validate(recognizer, labelled, by, folds or 5)
    else:
        result = evaluation.evaluate(recognizer, labelled)
    for warning in result.warnings:
        notice(f"Warning: {warning}")
    for failure in result.failures:
        complain(failure)
    facts, text = result.to_dict(), result.summary()
    if save_thresholds:
        fitted = evaluation.fit_thresholds(recognizer, labelled)
        _store(paths[0], fitted)
        facts["saved_thresholds"] = listed(fitted)
        rows = [(label, f"{result.thresholds.of(label):g}", f"{new:g}") for label, new in fitted.items()]
        table = columns([("label", "as tested", "saved"), *rows])
        text += f"\n\nThresholds saved in {printable(paths[0])}\n{table}"
    say(json.dumps(facts) if form == "json" else text)
    if report:
        evaluation.write_report(result, report)
        notice(f"Wrote {report}")
    if result.failures:
        raise click.exceptions.Exit(Status.SOME_FAILED)


def _store(model: str, thresholds: "dict[Label, float]") -> None:
    """Into the file as it is now, without this run's other settings."""
    from graphrec.evaluation.thresholds import set_thresholds
    from graphrec.recognizer import load
    from graphrec.saving.storage import locked

    with locked(model):
        recognizer = load(model)
        set_thresholds(recognizer, thresholds)
        recognizer.save(model)


@click.command(short_help="Show why an image gets its answer.")
@options.model
@click.argument("image", type=options.PATH)
@click.option(
    "-o", "--output", type=options.PATH, metavar="PICTURE", help="Save the figure, such as why.png."
)
@click.option("--mask", type=options.PATH, metavar="FILE", help="Search only here.")
@options.region
@options.threshold
@options.set_
@options.workers
def explain(
    model: str, image: str, output: str | None, mask: str | None, region: tuple[float, ...] | None
) -> None:
    """Say what MODEL finds in IMAGE, what it rejects, and why.

    The figure shows the candidates and their votes, each model graph over the image, and the
    reconstruction from that graph; for `parts` and `screen`, each copy beside its example.
    """
    from graphrec.cli.drawing import save

    options.refuse_as_output(output, [model, image, mask])
    explanation = options.recognizer(model).explain(image, mask, region=region)
    say(explanation)
    if output:
        save(explanation.image, output)
    notice(f"Wrote {output}" if output else "Add -o why.png to see it as a figure.")
