"""Seeded damage to bytes and to trees of JSON values and arrays."""

import numpy as np

ODD_VALUES = (
    *(None, True, False, "", "x", "../..", "os:system", "\0", "\ud800", [], [[]], [1, 2], {}, {"x": 1}),
    *(0, 1, 2, -1, 7, 100, 4000, 10**6, 2**31 - 1, 2**31, 2**63, 10**30),
    *(0.0, 0.5, -0.5, 1e-30, 1e-3, 1e9, 1e38, 1e300),
)


def pick(rng, options):
    return options[rng.integers(len(options))]


def mutated_bytes(rng, content, pieces=()):
    """A few runs changed, cut, repeated or, out of `pieces`, inserted."""
    content = bytearray(content)
    for _ in range(rng.integers(1, 4)):
        start = int(rng.integers(len(content) + 1))
        end = start + int(rng.geometric(0.3))
        kind = rng.integers(8 if pieces else 4)
        if kind < 2:
            content[start:end] = rng.bytes(end - start)
        elif kind == 2:
            del content[start : pick(rng, (end, end, None))]
        elif kind == 3:
            content[start:start] = content[start:end] * pick(rng, (1, 2, 2000))
        else:
            content[start : pick(rng, (start, end))] = pick(rng, pieces)
    return bytes(content)


def _mutated_array(rng, array):
    kind = rng.integers(10) if array.size and array.ndim else 0
    if kind == 0:
        return pick(rng, (array.ravel(), array.T, array[None], np.zeros(array.shape, pick(rng, "?Bifd"))))
    if kind < 3:
        axis = rng.integers(array.ndim)
        length = pick(rng, (0, 1, array.shape[axis] - 1, array.shape[axis] + 1, 2 * array.shape[axis]))
        return array.take(np.arange(length), axis, mode="wrap")
    if kind == 3:
        return rng.permuted(array)
    if array.dtype.kind in "fc":
        extremes = [0, -1, 1e-30, 1e4, 1e9, -1e9, 1e19, 3e38, -3e38, np.nan, np.inf]
    elif array.dtype.kind == "b":
        extremes = [0, 1]
    else:
        limits = np.iinfo(array.dtype)
        extremes = [0, 1, -1, int(array.max()), int(array.max()) + 1, array.size, limits.min, limits.max]
    changed = array.copy()
    where = pick(rng, (0, -1, slice(None), rng.integers(array.size), rng.integers(array.size, size=50)))
    with np.errstate(all="ignore"):
        changed.reshape(-1)[where] = np.array(pick(rng, extremes)).astype(array.dtype)
    return changed


def _copy(tree):
    if isinstance(tree, dict):
        return {key: _copy(value) for key, value in tree.items()}
    return [_copy(value) for value in tree] if isinstance(tree, list) else tree


def places_in(tree, path=""):
    for key, value in tree.items() if isinstance(tree, dict) else enumerate(tree):
        yield f"{path}/{key}", tree, key
        if isinstance(value, dict | list):
            yield from places_in(value, f"{path}/{key}")


def mutated_tree(rng, tree):
    """A copy with one value changed, and the change in words. Where there are arrays, they get
    half of the changes."""
    tree = _copy(tree)
    places = list(places_in(tree))
    arrays = [place for place in places if isinstance(place[1][place[2]], np.ndarray)]
    path, parent, key = pick(rng, arrays if arrays and rng.random() < 0.5 else places)
    value, chance = parent[key], rng.random()
    if chance < 0.05:
        del parent[key]
        return tree, f"{path} removed"
    if chance < 0.1:
        _, other, name = pick(rng, places)
        parent[key] = _copy(other[name])
    elif isinstance(value, np.ndarray) and chance < 0.95:
        parent[key] = _mutated_array(rng, value)
    elif isinstance(value, list) and chance < 0.5:
        parent[key] = pick(rng, (value[:-1], value[::-1], value * 2))
    elif isinstance(value, int | float) and chance < 0.4:
        parent[key] = type(value)(pick(rng, (value + 1, value - 1, value * 3, value / 3, value * 50, -value)))
    else:
        parent[key] = pick(rng, ODD_VALUES)
    new = parent[key]
    if isinstance(new, np.ndarray):
        return tree, f"{path} = {new.dtype}{new.shape}, {np.unique(new)[[0, -1]] if new.size else []}"
    return tree, f"{path} = {new!a:.60}"
