"""Keeps the networks' outputs between runs, in the folder that GRAPHREC_EMBEDDINGS names, if it is set."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import xxhash

from graphrec.arrays import Array

VARIABLE = "GRAPHREC_EMBEDDINGS"


@contextmanager
def afresh() -> Iterator[None]:
    """Run the networks whatever is kept, so that they can be timed."""
    with mock.patch.dict(os.environ, {VARIABLE: ""}):
        yield


def kept(name: str, network: Callable[[Array], Array], pixels: Array) -> Array:
    """`network(pixels)`, from its file if it has one."""
    if not (folder := os.environ.get(VARIABLE)):
        return network(pixels)
    digest = xxhash.xxh3_128_hexdigest(repr(pixels.shape).encode() + pixels.tobytes())
    path = Path(folder, name, f"{digest}.npy")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(unfinished := path.with_suffix(".part.npy"), network(pixels))
        unfinished.replace(path)
    return np.asarray(np.load(path))
