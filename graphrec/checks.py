"""Checks of what a plugin returns, made before any kernel sees it."""

import numpy as np

from .errors import PluginError
from .parts import Layout
from .tables import Features, Matches


def checked_features(features: Features, name: str, layout: Layout | None) -> Features:
    """A calculator's output in the types that the kernels expect."""
    if not np.isfinite(features.descriptors).all():
        raise PluginError(f"the calculator {name!r} gave NaN or infinity")
    return features


def checked_matches(matches: Matches, name: str, rows: int, entries: int) -> Matches:
    """A memory's answer in the types that the kernels expect."""
    if len(matches) != rows:
        raise PluginError(f"the memory {name!r} gave {len(matches)} rows for {rows} features")
    return matches
