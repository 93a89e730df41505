"""How long a user waits: for a model to be saved and opened, and for Ctrl-C to be heard.

Python handles a signal only between kernel calls. A timer signals all the time, and the longest
stretch in which none is handled is the longest wait for Ctrl-C. Times are CPU time on one worker.
"""

import argparse
import signal
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import FrameType

import numpy as np

import graphrec
from graphrec.config.presets import PRESETS

from .datasets import coil
from .limits import seconds

TICK = 0.01


def report(title: str, work: Callable[[], object]) -> None:
    """Print the time of some work, its longest deaf stretch and the line where that ended."""
    last, longest = time.process_time(), (0.0, "")

    def heard(number: int, frame: FrameType | None) -> None:
        nonlocal last, longest
        now, place = (
            time.process_time(),
            f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}" if frame else "",
        )
        last, longest = now, max(longest, (now - last, place))

    signal.signal(signal.SIGPROF, heard)
    signal.setitimer(signal.ITIMER_PROF, TICK, TICK)
    try:
        total = seconds(work)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"  {title:22} {total:8.3f} s   Ctrl-C within {longest[0] + TICK:.2f} s   {longest[1]}", flush=True)


def measure(preset: str, views: int, path: Path) -> None:
    """Every long operation of a preset, on COIL-100."""
    shots = [coil(number, 5 * (view * 72 // views)) for number in range(1, 101) for view in range(views)]
    images, masks = zip(*shots, strict=True)
    labels = np.arange(100).repeat(views)
    side = 4000 if preset == "default" else 2000
    scene = np.vstack(
        [np.hstack([coil(row * column % 100 + 1, 5).image for column in range(32)]) for row in range(32)]
    )
    recognizer = graphrec.Recognizer(preset, workers=1, progress=False)
    print(f"{preset}, {len(shots)} examples")
    report("fit", lambda: recognizer.fit(images, labels, masks))
    report("save", lambda: recognizer.save(path))
    report(f"open {path.stat().st_size / 1e6:.0f} MB", lambda: graphrec.load(path))
    report(f"detect in {side} x {side}", lambda: recognizer.detect(scene[:side, :side]))
    report("partial_fit", lambda: recognizer.partial_fit([images[0][::-1]], [100], [masks[0][::-1]]))
    report("forget", lambda: recognizer.forget(0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", choices=PRESETS, default=list(PRESETS))
    parser.add_argument("--views", type=int, default=18, help="examples of each of the 100 objects, up to 72")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for preset in options.presets:
            measure(preset, options.views, Path(folder, "model.grec"))


if __name__ == "__main__":
    main()
