"""The subcommands that describe a model or the installation: `info`, `plugins`, `demo`, `completion`."""

import inspect
import json
import re
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphrec.cli import options
from graphrec.cli.console import columns, first_few, notice, say

if TYPE_CHECKING:
    from graphrec.recognizer import Recognizer


@click.command(short_help="Show what a model knows, and its doubtful examples.")
@options.model
@click.option(
    "--examples", "in_full", is_flag=True, help="List every example with its id, and every finding."
)
@click.option(
    "--draw",
    type=options.PATH,
    is_flag=False,
    flag_value="examples.png",
    metavar="[PICTURE]",
    help="Draw each example with the mask that was used.  [default name: examples.png]",
)
@click.option("--format", "form", type=click.Choice(["table", "json"]), default="table", show_default=True)
def info(model: str, in_full: bool, draw: str | None, form: str) -> None:
    """Show MODEL's labels, examples, settings and size, and point out weak or near-duplicate examples."""
    recognizer = options.recognizer(model)
    facts = _facts(model, recognizer)
    say(json.dumps(facts) if form == "json" else _described(facts, in_full))
    if draw:
        from graphrec.cli.drawing import save
        from graphrec.show import contact_sheet

        save(contact_sheet(recognizer), draw)
        notice(f"Wrote {draw}")


def _facts(path: str, recognizer: "Recognizer") -> dict[str, Any]:
    from graphrec.config.settings import SEARCH, search_of
    from graphrec.evaluation import audit
    from graphrec_ext import simd

    model, keywords = recognizer.model_, recognizer.get_params()
    recipe, counts = model.recipe, Counter(example.label for example in model.examples)
    parts = filter(None, (*recipe.features, *recipe.memory, recipe.readout, recipe.verifier))
    given = {name: keywords[name] for name in SEARCH if keywords[name] is not None and name != "threshold"}
    thresholds = search_of(keywords).thresholds
    return {
        "model": path,
        "bytes": Path(path).stat().st_size,
        "preset": recognizer.preset,
        "parts": [{"kind": part.kind, "name": part.name, "parameters": part.parameters} for part in parts],
        "settings": {"threshold": thresholds.usual, **given},
        "simd": simd.level(),
        "categories": model.examples.partitionings,
        "labels": [
            {
                "label": label,
                "examples": counts[label],
                **({"threshold": thresholds.of(label)} if thresholds.own else {}),
            }
            for label in model.examples.classes
        ],
        "counter_examples": model.examples.counter_examples,
        "examples": [
            {"id": each.id, "label": each.label, "pose": each.pose, "source": each.source}
            for each in model.examples
        ],
        "findings": [
            {"kind": each.kind, "examples": each.examples, "text": str(each)} for each in audit(recognizer)
        ],
    }


def _described(facts: dict[str, Any], in_full: bool) -> str:
    summary = [
        ("Model", facts["model"]),
        ("Size", f"{facts['bytes'] / 1e6:.2f} MB"),
        ("Preset", facts["preset"]),
        ("Parts", ", ".join(part["name"] for part in facts["parts"])),
        ("Settings", " ".join(f"{name}={value}" for name, value in facts["settings"].items())),
        ("SIMD level", facts["simd"]),
        *([("Categories", " > ".join(facts["categories"]))] if facts["categories"] else []),
        ("Labels", len(facts["labels"])),
        ("Examples", len(facts["examples"])),
        *([("Counter-examples", facts["counter_examples"])] if facts["counter_examples"] else []),
    ]
    sections = [columns(summary)]
    if rows := facts["examples" if in_full else "labels"]:
        blanks = {"label": "(counter-example)"}
        cells = [[blanks.get(key, "-") if x is None else x for key, x in row.items()] for row in rows]
        sections.append(columns([list(rows[0]), *cells]))
    if findings := [finding["text"] for finding in facts["findings"]]:
        lines = first_few(findings, len(findings) if in_full else 10)
        sections.append("\n  ".join(["Worth a look:", *lines]))
    return "\n\n".join(sections)


@click.command(short_help="List the installed parts.")
def plugins() -> None:
    """List the parts that `--set KIND=NAME` can choose, such as `--set features=square`,
    and name any plugin that failed to load."""
    from graphrec.config.registry import installed

    registry = installed()
    rows = [
        (kind, name, f"{offer.package} {offer.package_version}", _first_sentence(offer.part))
        for kind, offers in registry.offers.items()
        for name, offer in sorted(offers.items())
    ]
    say(columns([("kind", "name", "package", "what it is"), *rows]))
    if registry.failures:
        say(f"\nFailed:\n{columns(list(registry.failures.items()), '  ')}")


def _first_sentence(part: type) -> str:
    return re.split(r"\.(?: [A-Z`]|$)", " ".join((inspect.getdoc(part) or "").split()))[0]


@click.command(short_help="Draw some objects, learn them and find them.")
@click.argument("folder", default="graphrec-demo", type=options.PATH)
def demo(folder: str) -> None:
    """Draw objects and cluttered scenes, learn the objects, find them and save a picture.

    Nothing is downloaded. The files stay in FOLDER (default: graphrec-demo), to try the other
    commands on.
    """
    from graphrec.demo import run

    say(run(folder))


@click.command(short_help="Print the script for a shell's tab completion.")
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes graphrec's commands and options.

    \b
      eval "$(graphrec completion bash)"    in ~/.bashrc
      eval "$(graphrec completion zsh)"     in ~/.zshrc
      graphrec completion fish | source     in ~/.config/fish/config.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "graphrec", "_GRAPHREC_COMPLETE", f"{shell}_source")
