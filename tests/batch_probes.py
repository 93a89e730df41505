"""A stand-in for a recogniser, and answers that report how a batch treated them."""

import os
import time
from dataclasses import dataclass, replace
from pathlib import Path


@dataclass
class Probe:
    workers: int = 1
    log: Path | None = None
    """A file in which each process notes each copy that it unpickles."""

    def get_params(self):
        return {"workers": self.workers, "random_state": 0, "progress": False}

    def single_threaded(self):
        return replace(self, workers=1)

    def __setstate__(self, state):
        self.__dict__.update(state)
        if self.log:
            with self.log.open("a") as file:
                print(os.getpid(), file=file)


def echo(probe, image):
    if isinstance(image, int) and image < 0:
        raise ValueError(f"bad image {image}")
    return image


def unevenly(probe, image):
    time.sleep(0.004 * (image % 3))
    return image


def with_process(probe, image):
    time.sleep(0.01)
    return image, os.getpid()


def text_of(probe, path):
    return Path(path).read_text()


def die_on_150(probe, image):
    if image == 150:
        os._exit(1)
    return image


def die_on_0(probe, image):
    """The others are slow enough to be waiting on the same worker."""
    time.sleep(0.2)
    return image or os._exit(1)


def with_task(probe, image):
    from distributed import get_worker

    return image, get_worker().get_current_task()
