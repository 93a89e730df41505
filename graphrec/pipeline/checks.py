"""Checks of what a plugin returns, made before any kernel sees it.

Arrays of another precision or layout are converted. Anything else is a PluginError that names the part.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from graphrec.api import Candidate, Features, Layout, Matches, Memory
from graphrec.arrays import Array
from graphrec.errors import PluginError
from graphrec_ext import ranges


class _Breach(Exception):
    """What is wrong, without the name of the part."""


class _blaming:
    def __init__(self, noun: str, name: str) -> None:
        self.noun, self.name = noun, name

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: type | None, error: BaseException | None, _: object) -> None:
        if kind is _Breach:
            raise PluginError(f"the {self.noun} {self.name!r} gave {error}") from None


def _array(value: Any, name: str, kinds: str, shape: tuple[int | None, ...]) -> Array:
    if not isinstance(value, np.ndarray) or (value.dtype.kind not in kinds and value.size):
        noun = {"b": "bool", "iu": "integers"}.get(kinds, "real numbers")
        raise _Breach(f"{name} as {getattr(value, 'dtype', type(value).__name__)}, not as an array of {noun}")
    if value.ndim != len(shape) or any(
        want not in (None, got) for want, got in zip(shape, value.shape, strict=True)
    ):
        raise _Breach(f"{name} of shape {value.shape}, not {str(shape).replace('None', 'any')}")
    return value


def _floats(value: Any, name: str, shape: tuple[int | None, ...]) -> Array:
    floats = np.ascontiguousarray(_array(value, name, "fiub", shape), np.float32)
    if not ranges.moderate(floats.ravel()):
        raise _Breach(f"NaN, infinity or values too large to square in its {name}")
    return floats


def _indices(value: Any, name: str, shape: tuple[int | None, ...], below: int) -> Array:
    given = _array(value, name, "iu", shape)
    indices = np.ascontiguousarray(given, np.int32)
    if not ranges.below(indices.ravel(), below) or (given.dtype != np.int32 and (given != indices).any()):
        raise _Breach(f"{name} outside 0 to {below - 1}")
    return indices


def checked_features(features: Any, name: str, layout: Layout | None) -> Features:
    """A calculator's output in the types that the kernels expect."""
    with _blaming("calculator", name):
        if not isinstance(features, Features):
            raise _Breach(f"{type(features).__name__}, not Features")
        xy = _floats(features.xy, "xy", (None, 2))
        descriptors = _floats(
            features.descriptors, "descriptors", (len(xy), layout.width if layout else None)
        )
        members = _indices(features.members, "members", (None, layout.members if layout else None), len(xy))
        if not descriptors.shape[1] or not members.shape[1]:
            raise _Breach("features of no width; an empty table has its usual widths too")
        valid = np.ascontiguousarray(_array(features.valid, "valid", "b", members.shape), bool)
        angles = None if features.angles is None else _floats(features.angles, "angles", (len(members),))
        return Features(xy, descriptors, members, valid, angles)


def checked_tables(
    described: Any, name: str, layout: Layout | None, views: int
) -> tuple[Features, list[int]]:
    """The same for `describe_each`."""
    features, counts = described if isinstance(described, tuple) and len(described) == 2 else (described, [])
    features = checked_features(features, name, layout)
    if len(counts) != views or sum(counts) != len(features) or min(counts) < 0:
        raise PluginError(f"the calculator {name!r} gave counts that do not fit its views and features")
    return features, list(counts)


def checked_matches(matches: Any, name: str, rows: int, entries: int) -> Matches:
    """A memory's answer in the types that the kernels expect."""
    with _blaming("memory", name):
        if not isinstance(matches, Matches):
            raise _Breach(f"{type(matches).__name__}, not Matches")
        found = _indices(matches.entries, "entries", (None,), entries)
        starts = np.ascontiguousarray(_array(matches.starts, "starts", "iu", (None,)), np.int64)
        if len(starts) != rows + 1:
            raise _Breach(f"{len(starts) - 1} rows for {rows} features")
        if starts[0] or starts[-1] != len(found) or not ranges.rising(starts):
            raise _Breach("starts that do not rise from 0 to the number of matches")
        return Matches(starts, found, _floats(matches.similarities, "similarities", found.shape))


def check_memory_contents(memory: Memory, name: str, features: int) -> None:
    """Check a memory's origins and observations, once it holds this many features."""
    with _blaming("memory", name):
        if not memory.holds_all:
            origins = memory.origins()
            _indices(origins, "origins", (None,), features)
            if origins.dtype != np.int32 or not origins.flags.c_contiguous:
                raise _Breach("origins that are not a contiguous int32 array")
        elif memory.size() != features:
            raise _Breach(f"{memory.size()} entries for {features} features, though it `holds_all`")
    if (seen := memory.observations()) is not None:
        checked_matches(seen, name, features, memory.size())


def checked_candidates(candidates: Any, noun: str, name: str, examples: int) -> list[Candidate]:
    """A read-out's or a verifier's answer, best first."""
    with _blaming(noun, name):
        if not isinstance(candidates, Iterable):
            raise _Breach(f"{type(candidates).__name__}, not a list of candidates")
        return sorted((_candidate(each, examples) for each in candidates), key=lambda each: -each.score)


def _candidate(candidate: Any, examples: int) -> Candidate:
    if not isinstance(candidate, Candidate):
        raise _Breach(f"{type(candidate).__name__}, not a Candidate")
    if not all(isinstance(n, Integral) and 0 <= n < examples for n in (candidate.example, *candidate.family)):
        raise _Breach(f"an example outside 0 to {examples - 1}")
    if not (isinstance(candidate.score, Real) and 0 <= candidate.score <= 1 + 1e-5):
        raise _Breach(f"the score {candidate.score!r}, not one from 0 to 1")
    if not (isinstance(candidate.votes, Real) and math.isfinite(candidate.votes)):
        raise _Breach(f"the votes {candidate.votes!r}, not a finite number")
    _floats(candidate.matrix, "matrix", (3, 3))
    if not (candidate.matrix[2, 2] and np.linalg.det(candidate.matrix)):
        raise _Breach("a matrix that has no inverse")
    if graph := candidate.graph:
        nodes = len(_floats(graph.xy, "graph", (None, 2)))
        _floats(graph.example_xy, "graph", (nodes, 2)), _floats(graph.similarities, "graph", (nodes,))
        graph = replace(graph, xy=np.asarray(graph.xy, float))
    return replace(candidate, matrix=np.array(candidate.matrix, float), graph=graph)
