"""The judge's kernel against a NumPy statement of it, with the weights that ship."""

from importlib.resources import files

import numpy as np
import pytest
from compiled.detail_statement import agreement, levels, pattern, signed
from compiled.wild import spoiled, texture
from graphrec_plugins.verifiers.judge import SIDES, to_square
from numpy.lib.stride_tricks import sliding_window_view

from graphrec import geometry
from graphrec_ext import judge
from graphrec_ext.warp import Mipmap

WEIGHTS = files("graphrec_plugins.verifiers") / "judge.npz"
PIXELS = texture(np.random.default_rng(0), 160, 170)
IMAGE = Mipmap(PIXELS)
SQUARE = np.diag([80.0, 60, 1])
FRAME = judge.Frame(SQUARE, (1, 0, 0.3, -0.2))
PLACED = geometry.shift(85, 80) @ geometry.turn(30)
EVIDENCE = np.float32([[0.5, 2, 0, 1]])


def arrays_of(name):
    with np.load(WEIGHTS) as stored:
        return {key.split("/")[1]: stored[key] for key in stored if key.startswith(name)}


def masked(patch):
    y, x = np.ogrid[-1 : 1 : 1j * patch.shape[1], -1 : 1 : 1j * patch.shape[1]]
    patch[3] = np.clip(8 * (0.8 - np.hypot(x, y)), 0, 1)
    return patch


def standardised(patch):
    colours, mask, inside = patch[:3] * np.array([1, 1.5, 1.5])[:, None, None], patch[3], patch[4]
    weights = mask**2 * inside / np.sum(mask**2 * inside)
    colours -= (weights * colours).sum(axis=(1, 2), keepdims=True)
    spread = np.sqrt((weights * colours**2).sum() + 0.02**2)
    bent = colours * inside / np.sqrt(9 * spread**2 + (colours**2).sum(axis=0))
    side = len(mask) // 4
    luma, r, b, *rest = patch.reshape(5, side, 4, side, 4).mean(axis=(2, 4))
    red, green, blue = np.log(np.maximum([r, -0.50937 * r - 0.194208 * b, b] + luma + 0.07, 0.035))
    logs = [(red + green + blue) / 4 + 1, 0.6 * (red - green), blue / 2 - (red + green) / 4]
    means = [np.average(each, weights=rest[0] * rest[1]) for each in logs]
    pixels = signed(np.dstack([*bent, (inside * (mask + 1) - 1) / 2]))
    return pixels, np.dstack([*logs, *rest]), np.array([*means, np.log(10 * spread)])


def through(arrays, x, *names):
    for name in names:
        size, stride = judge.LAYERS[name]
        x = np.pad(x, [(int(size > 1),) * 2] * 2 + [(0, 0)], constant_values=64 * (name == "edges"))
        windows = sliding_window_view(x, (size, size), (0, 1))[::stride, ::stride]
        sums = np.einsum("yxcij,oijc->yxo", windows, arrays[name].astype(float), optimize=True)
        x = levels(sums * arrays[f"{name}.scale"] + arrays[f"{name}.bias"])
    return x


def encoded(arrays, patch):
    pixels, nodes, statistics = standardised(patch)
    features = through(arrays, pixels, "edges", "cells", "features")
    code = through(arrays, features, "project") - 64
    return features, code / np.sqrt((code**2).sum(axis=2, keepdims=True) + 8**2), nodes, statistics


def residues(example, seen):
    a, b = (np.pad(standardised(patch)[0] - 64, [(0, 0), (1, 1), (0, 0)]) for patch in (example, seen))
    mask = b[1:-1, 1:-1, 3:].clip(0)
    slopes = [np.dstack([x[2:, 1:-1, 0] - x[:-2, 1:-1, 0], x[1:-1, 2:, 0] - x[1:-1, :-2, 0]]) for x in (a, b)]
    for weights, u, v in ((mask, a[1:-1, 1:-1, :3], b[1:-1, 1:-1, :3]), (mask.clip(0, 8), *slopes)):
        yield 1 + np.log(
            (np.sum(weights * (u - v) ** 2) + 1) / (np.sum(weights * (u * u + v * v + 8)) + 1) + 0.01
        )


def judged(arrays, example, seen, facts, cells, sums):
    (a, a_code, a_nodes, a_means), (b, b_code, b_nodes, b_means) = (
        encoded(arrays, example),
        encoded(arrays, seen),
    )
    near = sliding_window_view(np.pad(b_code, [(2, 2), (2, 2), (0, 0)]), (5, 5), (0, 1))
    cosines = np.delete(
        np.einsum("yxc,yxcij->yxij", a_code, near).reshape(*a.shape[:2], 25), [0, 4, 20, 24], 2
    )
    change = 2 * (b_nodes[..., :3] - b_means[:3] - a_nodes[..., :3] + a_means[:3])
    extras = [
        cosines,
        2 * a_nodes[..., 3] - 1,
        2 * b_nodes[..., 4] - 1,
        a_nodes[..., :3],
        b_nodes[..., :3],
        change,
    ]
    mixed = through(arrays, np.dstack([a, b, abs(a - b), signed(np.dstack(extras)), *cells]), "mix")
    deep = through(arrays, mixed, "down", "deep", "deeper")
    pooled = [
        *deep.mean(axis=(0, 1)),
        *through(arrays, deep, "top").mean(axis=(0, 1)),
        *a_means,
        *b_means,
        *facts,
        *residues(example, seen),
        *sums,
        1,
    ]
    answers = arrays["answer"] @ [*np.maximum(pooled @ arrays["hidden"].astype(float), 0), 1]
    return answers, through(arrays, np.dstack([mixed, deep.repeat(2, 0).repeat(2, 1)]), "gather", "verdict")[
        ..., :6
    ]


def luma_at(matrix):
    return IMAGE.warp(matrix @ SQUARE @ to_square(96), 96, 96, False)[0]


KNOWN = masked(FRAME.patch(IMAGE, PLACED, 48))[3]


def detail_at(matrix):
    inside = FRAME.patch(IMAGE, matrix, 48)[4]
    return agreement(pattern(luma_at(PLACED), KNOWN), pattern(luma_at(matrix), inside))


def sample_of(name, patch=None):
    patch = masked(FRAME.patch(IMAGE, PLACED, SIDES[name])) if patch is None else patch
    detail = judge.Pattern(FRAME, luma_at(PLACED), KNOWN) if name == "look" else None
    return judge.Sample(judge.Network(SIDES[name], arrays_of(name)), FRAME, patch, detail)


MAPS = [
    PLACED,
    PLACED @ geometry.shift(3, -2) @ geometry.turn(6),
    geometry.shift(20, 150),
    geometry.shift(90, 50),
]


@pytest.mark.parametrize("name", SIDES)
@pytest.mark.parametrize("matrix", MAPS, ids=["exact", "near", "cut by the frame", "elsewhere"])
def test_the_kernel_is_the_statement(level, name, matrix):
    example, seen = (masked(FRAME.patch(IMAGE, each, SIDES[name])) for each in (PLACED, matrix))
    answers, verdicts = judge.weigh([sample_of(name)], IMAGE, matrix[None], EVIDENCE, True)
    cells, sums = detail_at(matrix)
    detail = ([cells], sums) if name == "look" else ([], [])
    expected = judged(arrays_of(name), example, seen, FRAME.facts(matrix, EVIDENCE[0]), *detail)
    # A value that lies halfway between two levels may round either way.
    np.testing.assert_allclose(answers[0], expected[0], atol=0.15)
    assert np.abs(verdicts[0] - expected[1]).mean() < 0.5


@pytest.mark.parametrize("matrix", MAPS, ids=["exact", "near", "cut by the frame", "elsewhere"])
def test_the_detail_is_the_statement(level, matrix):
    cells, sums = judge.Pattern(FRAME, luma_at(PLACED), KNOWN).agreement(IMAGE, matrix)
    expected = detail_at(matrix)
    assert np.mean(np.abs(cells - expected[0]) > 1) < 0.01  # two shifts may tie
    np.testing.assert_allclose(sums, expected[1], atol=0.03)


def test_detail_follows_a_slip_of_the_map_and_not_another_picture():
    own = judge.Pattern(FRAME, luma_at(PLACED), KNOWN)
    slipped = PLACED @ geometry.shift(1.5, -1) @ geometry.turn(2)
    exact, near, other = (own.agreement(IMAGE, each)[1][0] for each in (PLACED, slipped, MAPS[3]))
    assert exact > near > 1.5 and other < 0.6


def test_the_inputs_are_those_that_training_sees(level):
    patch = masked(FRAME.patch(IMAGE, MAPS[2], 48))
    (pixels,), (nodes,), (statistics,) = judge.standardise(patch[None])
    expected, pixels = standardised(patch), pixels[1:-1, 1:-1]
    assert np.abs(pixels - expected[0]).max() <= 1 and np.mean(pixels != expected[0]) < 0.01
    np.testing.assert_allclose(nodes.transpose(1, 2, 0), expected[1], atol=1e-4)
    np.testing.assert_allclose(statistics, expected[2], atol=1e-3)


def test_a_patch_is_the_image_in_the_frame(level):
    frame = judge.Frame(np.diag([32.0, 32, 1]), (0, 0, 0, 0))
    patch = frame.patch(IMAGE, geometry.shift(160.5, 25.5), 32)
    np.testing.assert_allclose(patch[0, :, :25], PIXELS[10:42, 145:] @ [0.299, 0.587, 0.114] / 255, atol=1e-5)
    assert not patch[1:4].any() and patch[4, :, :25].all() and not patch[4, :, 25:].any()


def test_the_facts_describe_the_map():
    upright = FRAME.facts(np.diag([80 / 4800**0.5] * 2 + [1]), (1, 2, 3, 4))
    np.testing.assert_allclose(upright, [1, 0, 0.3, -0.2, 1, 2, 3, 4, 0, 0, 0, 1, 1], atol=1e-6)
    size, stretch, _, cosine, nearly_upright = FRAME.facts(
        geometry.turn(120) @ np.diag([1.5, 1, 1]), (0, 0, 0, 0)
    )[8:]
    assert (size, stretch, cosine, nearly_upright) == pytest.approx((np.log(7200 / 6400), 6 * 0.2, -0.5, 0))


def test_verdicts_are_read_between_the_nodes():
    verdicts = np.full((2, 2, 6), 64, np.uint8)
    verdicts[:, 1, :4] = 64 + 16, 64 + 16, 64, 64 - 16
    odds = np.exp([[0, 0, 0], [1, 0, -1], [2, 0, -2]])
    expected = [odds[:, 0] / (1 + odds[:, 0]), *(odds / odds.sum(axis=1, keepdims=True)).T[:2]]
    points = np.array([[-99.0, 0], [0, 5], [20, -15]])
    np.testing.assert_allclose(FRAME.verdicts_at(verdicts, points), expected, atol=1e-3)


def test_the_correction_follows_the_drifts_of_the_object_alone():
    verdicts = np.full((4, 4, 6), 100, np.uint8)
    verdicts[..., 4], verdicts[..., 5] = 64 + 8, 64 + 4 * (np.arange(4)[:, None] - 1.5)
    verdicts[0, 0] = 0
    np.testing.assert_allclose(FRAME.correction(verdicts), [[1, 0, 10], [0, 1.25, 0], [0, 0, 1]], atol=0.02)


def test_the_weights_are_small_and_hold_no_code():
    assert len(WEIGHTS.read_bytes()) < 400_000
    assert {array.dtype.kind for name in SIDES for array in arrays_of(name).values()} == {"i", "f"}


def test_wild_numbers_stay_within_the_arrays(level):
    rng, network = np.random.default_rng(1), judge.Network(48, arrays_of("look"))
    for _ in range(100):
        given = np.diag([80.0, 60, 1]), rng.random((5, 48, 48), "f4"), PLACED[None], EVIDENCE
        square, patch, matrix, evidence = (spoiled(rng, each, rng.choice([0, 0.2])) for each in given)
        frame, image = (
            judge.Frame(square, (1, 0, 0, 0)),
            Mipmap(PIXELS[: rng.integers(1, 160), : rng.integers(1, 170)]),
        )
        detail = judge.Pattern(frame, patch[0].repeat(2, 0).repeat(2, 1), patch[3])
        answers, verdicts = judge.weigh(
            [judge.Sample(network, frame, patch, detail)], image, matrix, evidence, True
        )
        assert answers.shape == (1,) and verdicts.max() <= 127
        assert frame.verdicts_at(verdicts[0], spoiled(rng, rng.normal(0, 30, (9, 2)))).shape == (3, 9)


def test_arguments_that_do_not_fit_are_refused():
    arrays, sample = arrays_of("glance"), sample_of("glance")
    for call in [
        lambda: judge.Network(40, arrays),
        lambda: judge.Network(64, arrays),
        lambda: judge.Network(32, {**arrays, "deep": arrays["deep"][:, :, :, :16]}),
        lambda: judge.Network(32, {**arrays, "deep": np.full_like(arrays["deep"], 65)}),
        lambda: judge.Network(32, {**arrays, "top.bias": arrays["top.bias"][1:]}),
        lambda: judge.Network(32, {**arrays, "hidden": arrays["hidden"][1:]}),
        lambda: sample_of("look", np.zeros((5, 32, 32), "f4")),
        lambda: judge.Sample(judge.Network(48, arrays_of("look")), FRAME, np.zeros((5, 48, 48), "f4"), None),
        lambda: judge.Pattern(FRAME, KNOWN, KNOWN),
        lambda: judge.weigh([sample, sample], IMAGE, PLACED[None], EVIDENCE),
        lambda: judge.weigh([sample, sample_of("look")], IMAGE, np.array(MAPS[:2]), EVIDENCE.repeat(2, 0)),
        lambda: judge.weigh([None], IMAGE, PLACED[None], EVIDENCE),
        lambda: judge.standardise(np.zeros((1, 4, 32, 32), "f4")),
        lambda: FRAME.patch(IMAGE, PLACED, 50),
        lambda: FRAME.verdicts_at(np.zeros((3, 2, 6), np.uint8), np.zeros((1, 2))),
    ]:
        with pytest.raises((ValueError, TypeError)):
            call()
