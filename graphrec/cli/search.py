"""The subcommands that search images: `find`, `detect` and `predict`."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphrec.cli import options
from graphrec.cli.console import Status
from graphrec.errors import InputError

if TYPE_CHECKING:
    from graphrec.cli.run import Run
    from graphrec.recognizer import Recognizer

STANDARD_INPUT = 0
ENDINGS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco"}

_SHARED = (
    click.argument("images", nargs=-1, type=options.PATH),
    click.option(
        "--format",
        "form",
        type=click.Choice(["table", "jsonl", "csv", "coco"]),
        help="[default: table, or by FILE's ending: .jsonl, .csv, .json]",
    ),
    click.option("-o", "--output", type=options.PATH, metavar="FILE", help="Write the results here."),
    click.option("--resume", is_flag=True, help="Go on with FILE after an interruption (jsonl and csv)."),
    click.option("--force", is_flag=True, help="Replace FILE."),
    click.option(
        "--draw", type=options.PATH, metavar="FOLDER", help="Save each image or video with its outlines."
    ),
    click.option(
        "--every", type=click.IntRange(1), default=1, metavar="N", help="Search only every Nth frame or page."
    ),
    click.option(
        "--mask",
        "--masks",
        type=options.PATH,
        metavar="PATH",
        help="Search only here: one mask for all images, or a folder of masks named after them.",
    ),
    options.region,
    click.option(
        "--coco-ids",
        type=options.PATH,
        metavar="FILE",
        help="Write a COCO results list with the ids of this annotation file, for COCOeval.",
    ),
    click.option("-0", "--null", is_flag=True, help="Paths on standard input end in NUL, as from -print0."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster, as in tcp://HOST:8786."),
    click.option("-q", "--quiet", is_flag=True, help="Show no progress and no summary."),
)


def _shared(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED):
        command = option(command)
    return command


def _run(source: str, images: Sequence[str], form: str | None, output: str | None, **rest: Any) -> "Run":
    """The shared options, checked against each other. `source` is the model or the example."""
    output = None if output == "-" else output
    form = form or ("coco" if rest["coco_ids"] else ENDINGS.get(Path(output or "").suffix.lower(), "table"))
    faults = {
        "Name some images or folders, or pipe in a list of them.": not images and sys.stdin.isatty(),
        "--resume needs -o FILE, as jsonl or csv.": rest["resume"]
        and not (output and form in ("jsonl", "csv")),
        "--resume keeps FILE and --force replaces it: choose one.": rest["resume"] and rest["force"],
        "--coco-ids needs --format coco.": rest["coco_ids"] and form != "coco",
        "An empty argument names nothing.": "" in (*images, output, *rest.values()),
    }
    for message, applies in faults.items():
        if applies:
            raise click.UsageError(message)
    from graphrec.cli.run import Run
    from graphrec.inputs.files import is_image, is_video

    options.refuse_as_output(output, [source, *images, rest["mask"], rest["coco_ids"], STANDARD_INPUT])
    if output and (is_image(output) or is_video(output)):  # it may yet turn up in a folder or a list
        raise InputError(
            f"{output} names an image or a video, but results are text; for pictures, use --draw"
        )
    return Run(images or ["-"], form, output, **rest)


_limit = click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Report at most N objects in each image."
)
_inspecting = click.option(
    "--fail-on-differences",
    "inspecting",
    is_flag=True,
    help="Exit with 4 if any copy differs from its example.",
)


def _search(run: "Run", recognizer: "Recognizer", search: "partial[Any]", inspecting: bool = False) -> None:
    if inspecting and not recognizer.model_.inspects:
        raise click.UsageError(
            f"--fail-on-differences needs the preset parts; {recognizer.preset} looks for none."
        )
    output = run(recognizer, search)
    if output.statuses["error"]:
        raise click.exceptions.Exit(Status.SOME_FAILED)
    if inspecting and output.differing:
        raise click.exceptions.Exit(Status.DIFFERENCES)


@click.command(short_help="Find one picture in others, with no model.")
@click.argument("example", type=options.PATH)
@_shared
@options.box
@_limit
@_inspecting
@options.preset
@options.threshold
@options.set_
@options.workers
def find(example: str, box: Any, region: Any, limit: int | None, inspecting: bool, **shared: Any) -> None:
    """Find every copy of the picture EXAMPLE in IMAGES.

    It is `learn` and `detect` in one, and saves no model. The label is EXAMPLE's name.

    \b
      graphrec find mug.jpg photos --draw drawn
      graphrec find clip.png tray.png --preset parts --fail-on-differences
      graphrec find ok-button.png screenshot.png --preset screen
    """
    run, recognizer = _run(example, **shared), options.recognizer()
    recognizer.fit([example], [Path(example).stem], boxes=[box])
    _search(run, recognizer, partial(type(recognizer).detect, limit=limit, region=region), inspecting)


@click.command(short_help="Find every known object in images.")
@options.model
@_shared
@click.option(
    "--label", "labels", multiple=True, metavar="LABEL", help="Report only this. Repeat it for several."
)
@_limit
@_inspecting
@options.threshold
@options.set_
@options.workers
def detect(
    model: str, labels: Sequence[str], region: Any, limit: int | None, inspecting: bool, **shared: Any
) -> None:
    """Find every copy of MODEL's objects in IMAGES, or say that there is none.

    IMAGES are images, videos and folders; `-`, or none, reads their paths from standard input. Each
    image, page and frame gets a result, in order. One that cannot be read is reported, and the others
    go on.

    \b
      graphrec detect model.grec photos --draw drawn
      graphrec detect model.grec photos -o found.csv --resume
      graphrec detect model.grec clip.mp4 --every 5 --draw drawn
      find photos -name '*.jpg' | graphrec detect model.grec --format jsonl
    """
    run, recognizer = _run(model, **shared), options.recognizer(model)
    wanted = options.labels_typed(recognizer, labels) or None
    _search(
        run,
        recognizer,
        partial(type(recognizer).detect, labels=wanted, limit=limit, region=region),
        inspecting,
    )


@click.command(short_help="Name the one object in each image.")
@options.model
@_shared
@click.option("-n", "--top", type=click.IntRange(1), default=1, metavar="N", help="Give the N best labels.")
@options.set_
@options.workers
def predict(model: str, region: Any, top: int, **shared: Any) -> None:
    """Give the best of MODEL's labels for each of IMAGES, however poor its score.

    For images that each show one known object; where there may be none or several, use `detect`.
    IMAGES are images, videos and folders; `-`, or none, reads their paths from standard input.
    """
    run, recognizer = _run(model, **shared), options.recognizer(model)
    _search(run, recognizer, partial(type(recognizer).rank, n=top, region=region))
