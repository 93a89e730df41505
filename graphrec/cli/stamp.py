"""A short name for all that decides a run's answers, so that `--resume` never mixes two runs."""

import dataclasses
import os
from functools import partial
from pathlib import Path
from typing import Any

from graphrec.config.settings import search_of
from graphrec.inputs.images import read_image
from graphrec.recognizer import Recognizer
from graphrec.saving import snapshot, storage


def stamp_of(recognizer: Recognizer, search: "partial[Any]", mask: str | None, every: int) -> str:
    """It follows contents: a model that is renamed, or a default that is spelled out, changes nothing."""
    model = snapshot.model_state(recognizer.model_, for_pickle=False)
    region = mask and (os.path.realpath(mask) if Path(mask).is_dir() else read_image(mask).pixels)
    settings = dataclasses.asdict(search_of(recognizer.get_params()))
    options = {
        name: sorted(map(repr, x)) if isinstance(x, list) else x for name, x in search.keywords.items()
    }
    state = {
        "model": {**model, "examples": [{**each, "source": None} for each in model["examples"]]},
        "search": repr((search.func.__name__, sorted(options.items()), settings, every)),
        "mask": region,
    }
    return f"r{storage.digest(state)[:11]}"  # the letter keeps a spreadsheet from reading a number
