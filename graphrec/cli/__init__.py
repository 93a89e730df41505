"""The `graphrec` command. Each subcommand imports what it needs when it runs, so `--help` is instant."""

import os
import signal
import sys
import warnings
from contextlib import suppress
from typing import Any

import click

from graphrec import __version__
from graphrec.cli import about, judge, learn, search
from graphrec.cli.console import Status, complain, notice
from graphrec.errors import GraphrecError, SettingError


class Program(click.Group):
    """Turns whatever a user can put right into one message and an exit status."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = lambda message, *_, **__: notice(message)
                return super().invoke(ctx)
        except KeyboardInterrupt:
            ctx.exit(Status.INTERRUPTED)
        except BrokenPipeError:
            ctx.exit(Status.CLOSED_PIPE)
        except GraphrecError as error:
            complain(error)
            ctx.exit(Status.USAGE if isinstance(error, SettingError) else Status.FAILED)
        except OSError as error:
            complain(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or error)
        except MemoryError:
            complain("out of memory")
        ctx.exit(Status.FAILED)

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        """Run as the whole process."""
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would be started and never used
        try:
            return self.main(*args, **keywords)
        except SystemExit as ending:
            if ending.code == Status.INTERRUPTED:
                # Dying of the signal is what tells a shell to stop its loop as well.
                signal.signal(signal.SIGINT, signal.SIG_DFL)
                signal.raise_signal(signal.SIGINT)
            if ending.code:
                _drop_unwritable_output()
            raise


def _drop_unwritable_output() -> None:
    """Python flushes once more as it exits, and would report a closed pipe or a full disk again."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(
    "graphrec",
    cls=Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="graphrec", message="%(prog)s %(version)s")
def main() -> None:
    """Find objects in photos from a few example pictures.

    \b
      graphrec demo                                    see it work; needs no files
      graphrec find mug.jpg photos --draw drawn        look for one picture
      graphrec learn examples -o model.grec            one folder for each label
      graphrec detect model.grec photos --draw drawn   find them, and draw outlines

    Exit status: 0 done, even if nothing was found; 1 failed; 2 wrong usage or setting; 3 done, but
    some images failed; 4 done, but --fail-on-differences found some.
    """


for _command in (
    *(learn.learn, search.find, search.detect, search.predict, judge.evaluate, judge.explain, learn.forget),
    *(about.info, about.plugins, about.demo, about.completion),
):
    main.add_command(_command)
