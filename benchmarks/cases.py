"""The default preset's test cases: what is learned, what is asked, and the right answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from graphrec_plugins.views.foreground import foreground
from PIL import Image, ImageDraw, ImageFilter

from graphrec import geometry
from graphrec.arrays import LUMA, Array
from graphrec.demo import drawings

from . import datasets
from .datasets import Shot
from .scenery import clutter, paste, placing, relit

Rng = np.random.Generator


@dataclass(frozen=True)
class Truth:
    """One known object in a query. Real photos have only its label."""

    label: str
    box: tuple[float, ...] | None = None
    matrix: Array | None = None
    points: Array | None = None
    """On the object, in its example."""
    optional: bool = False
    """Mostly hidden: finding it and missing it both count for nothing."""


@dataclass(frozen=True)
class Case:
    """`measure` is `named` (the best label), `found` (F1 of detect) or `placed` (within a pixel)."""

    images: list[Array]
    labels: list[str]
    masks: list[Array] | None
    queries: list[Array] = field(default_factory=list)
    truths: list[list[Truth]] = field(default_factory=list)
    measure: str = "named"
    settings: dict[str, float] = field(default_factory=dict)


def _learning(shots: Sequence[tuple[str, Shot]], measure: str = "named") -> Case:
    return Case(
        [s.image for _, s in shots],
        [label for label, _ in shots],
        [s.mask for _, s in shots],
        measure=measure,
    )


def _tray(rng: Rng) -> Array:
    tray = rng.choice([15, 65, 135, 235]) * rng.uniform(0.8, 1.05, 3) + rng.normal(0, 4, (128, 128, 1))
    return np.asarray(tray.clip(0, 255), np.uint8)


def _put(canvas: Array, label: str, shot: Shot, matrix: Array) -> Truth:
    rows, columns = np.nonzero(paste(canvas, shot, matrix))
    box = (columns.min(), rows.min(), columns.max(), rows.max())
    return Truth(label, box, matrix, np.argwhere(shot.mask)[::23, ::-1].astype(float))


def _any_way(rng: Rng, shot: Shot, centre: Array, sizes: tuple[float, float] = (0.7, 1.4)) -> Array:
    return placing(shot, centre.tolist(), rng.uniform(-180, 180), np.exp(rng.uniform(*np.log(sizes))))


def _grey(image: Array) -> Array:
    return np.repeat(np.rint(image @ LUMA).astype(np.uint8)[..., None], 3, axis=2)


def _unlearned(seed: int, learned: Sequence[tuple[int, int]], period: int) -> list[Array]:
    """For each learned (object, degrees), a view less than `period` degrees further round.

    Clutter is cut from these. Pieces of the learned pictures would be exact false matches.
    """
    steps = np.random.default_rng([seed, 11]).integers(1, period // 5, len(learned)).tolist()
    return [
        datasets.coil(number, (degrees + 5 * step) % 360).image
        for (number, degrees), step in zip(learned, steps, strict=True)
    ]


def _coil(views: Sequence[tuple[int, int]]) -> list[tuple[str, Shot]]:
    return [(f"obj{number}", datasets.coil(number, degrees)) for number, degrees in views]


def turntable(kind: str, seed: int) -> Case:
    """COIL-100 learned from four views 90 degrees apart, and asked three other views of each object."""
    rng = np.random.default_rng([seed, 1])
    first = 5 * int(rng.integers(18))
    views = [(n, first + 90 * k) for n in range(1, 101) for k in range(4)]
    case, others = _learning(_coil(views)), _unlearned(seed, views, 90)
    for number in np.repeat(range(1, 101), 3).tolist():
        shot = datasets.coil(number, int(first + 5 * rng.integers(1, 18) + 90 * rng.integers(4)) % 360)
        pool = others[: 4 * number - 4] + others[4 * number :]
        side = 256 if kind == "turned" else 160
        image, centre = clutter(rng, pool, side, side), side / 2 + rng.uniform(-16, 16, 2)
        matrix = placing(shot, (centre.round() + 0.5).tolist())
        if kind in ("turned", "small"):
            matrix = _any_way(rng, shot, centre, (0.7, 1.4) if kind == "turned" else (0.42, 0.6))
        covered = paste(image, shot, matrix)
        if kind == "occluded":
            towards = rng.normal(size=2)
            along = towards[0] * np.arange(side) + towards[1] * np.arange(side)[:, None]
            image = np.where(
                (along < np.quantile(along[covered], 0.4))[..., None], clutter(rng, pool, side, side), image
            )
        changes: dict[str, Callable[[Array], Array]] = {"relit": partial(relit, rng), "grey": _grey}
        case.queries.append(shot.image if kind == "plain" else changes.get(kind, np.asarray)(image))
        case.truths.append([Truth(f"obj{number}")])
    return replace(case, settings={"rotation": 0, "scale": 1}) if kind == "upright" else case


def photos(name: str, seed: int) -> Case:
    """Real photos, with one catalogue picture or scan of each object and no masks."""
    queries, labels = datasets.labelled(name, "photos")
    return Case(*datasets.labelled(name, "examples"), None, queries, [[Truth(label)] for label in labels])


def resized(seed: int) -> Case:
    """The covers, with examples of 200 to 2,000 pixels and photos of 400 to 4,000."""
    rng, case = np.random.default_rng([seed, 2]), photos("covers", seed)

    def between(low: int, image: Array) -> Array:
        factor = np.exp(rng.uniform(np.log(low), np.log(10 * low))) / max(image.shape)
        return np.asarray(
            Image.fromarray(image).resize((round(image.shape[1] * factor), round(image.shape[0] * factor)))
        )

    return replace(
        case, images=[between(200, i) for i in case.images], queries=[between(400, q) for q in case.queries]
    )


def _fill(
    rng: Rng,
    case: Case,
    ground: Array | list[Array],
    shown: Sequence[tuple[str, Shot]],
    change: Callable[[Array], Array],
    sizes: tuple[float, float] = (0.7, 1.4),
) -> None:
    """Add a 640 x 480 scene with up to six objects, of which those with learned labels count."""
    scene, truths = clutter(rng, ground, 480, 640) if isinstance(ground, list) else ground, []
    for (label, shot), cell in zip(shown, rng.permutation(6).tolist(), strict=False):
        centre = np.array([110 + 210 * (cell % 3), 125 + 230 * (cell // 3)]) + rng.uniform(-12, 12, 2)
        truths.append(_put(scene, label, shot, _any_way(rng, shot, centre, sizes)))
    case.queries.append(change(scene))
    case.truths.append([truth for truth in truths if truth.label in case.labels])


def scenes(kind: str, seed: int) -> Case:
    """80 objects learned from eight views each. A scene has up to four of them among unknown ones."""
    rng = np.random.default_rng([seed, 3])
    numbers, first = (rng.permutation(100) + 1).tolist(), 5 * int(rng.integers(9))
    case = _learning(
        [(f"obj{n}", datasets.coil(n, first + 45 * k)) for n in numbers[20:] for k in range(8)], "found"
    )
    pool = [datasets.coil(n, degrees).image for n in numbers[:20] for degrees in range(0, 360, 40)]
    for count in [4, 4, 4, 3, 0] * 10:
        chosen = [*rng.choice(numbers[20:], count), *rng.choice(numbers[:20], 6 - count)]
        chosen[1] = chosen[0]
        views = (first + 5 * rng.integers(1, 9, 6) + 45 * rng.integers(8, size=6)) % 360
        shown = [(f"obj{n}", datasets.coil(int(n), int(view))) for n, view in zip(chosen, views, strict=True)]
        _fill(
            rng,
            case,
            [_tray(rng)] if kind == "tray" else pool,
            shown,
            _grey if kind == "grey" else np.asarray,
        )
    return case


def _part(rng: Rng) -> Shot:
    """A plate of one colour, faintly shaded: a few joined bars and discs with holes, or a wheel."""
    plate = Image.new("L", (512, 512))
    pen, joint = ImageDraw.Draw(plate), rng.uniform(200, 312, 2)
    if rng.random() < 0.2:
        radii = np.tile(np.repeat([240, rng.uniform(170, 215)], 2), rng.integers(4, 16))
        turns = np.linspace(0, 2 * np.pi, len(radii), endpoint=False)
        pen.polygon((256 + radii * np.array([np.cos(turns), np.sin(turns)])).T.ravel().tolist(), 255)
        pen.circle((256, 256), rng.uniform(30, 120), 0)
    else:
        for _ in range(rng.integers(2, 5)):
            towards, width = rng.uniform(0, 2 * np.pi), rng.uniform(30, 65)
            end = (joint + rng.uniform(170, 300) * np.array([np.cos(towards), np.sin(towards)])).clip(95, 417)
            pen.line([*joint, *end], 255, int(2 * width))
            pen.circle(end.tolist(), width * rng.uniform(1, 1.4), 255)
            pen.circle(joint.tolist(), width, 255)
            pen.circle(joint.tolist(), width * rng.choice([0, 0.5]), 0)
            joint = end if rng.random() < 0.5 else joint
    cover = np.asarray(plate.reduce(4))[..., None] / 255
    shade = 1 + rng.uniform(0, 0.1) * np.linspace(-1, 1, 128)[:, None, None]
    if rng.random() < 0.4:  # a turned or pressed step
        distance = np.hypot(*(np.mgrid[:128, :128] - rng.uniform(55, 73, (2, 1, 1))))[..., None]
        shade = shade * (
            1 - rng.uniform(0.1, 0.3) * (np.abs(distance - rng.uniform(20, 40)) < rng.uniform(2, 10))
        )
    colour = rng.choice([40, 95, 185]) * rng.uniform(1 - rng.choice([0.1, 0.5]), 1.05, 3) * shade
    return Shot(np.rint(cover * colour + (1 - cover) * 255).astype(np.uint8), cover[..., 0] > 0.5)


def _glossy(rng: Rng, label: str, shot: Shot) -> tuple[str, Shot]:
    """A part with the uneven sheen of another light."""
    sheen = Image.fromarray(rng.normal(0, rng.uniform(0, 0.2), (4, 4)).astype(np.float32)).resize(
        shot.mask.shape[::-1]
    )
    return label, shot._replace(image=(shot.image * np.exp(sheen)[..., None]).clip(0, 255).astype(np.uint8))


def parts(masked: bool, seed: int) -> Case:
    """20 drawn machine parts among unknown ones: learned on white and sought on trays of any colour,
    or learned with masks and sought on a drawn desk."""
    rng = np.random.default_rng([seed, 4])
    shots = [(f"part{n}", _part(rng)) for n in range(30)]
    case = _learning(shots[:20], "found")
    for number in range(40):
        ground = drawings.clutter(480, 640, seed + number) if masked else [_tray(rng)]
        light = partial(relit, rng) if number % 2 else np.asarray
        _fill(
            rng, case, ground, [_glossy(rng, *shots[n]) for n in rng.integers(30, size=6)], light, (0.5, 1.4)
        )
    return case if masked else replace(case, masks=None)


def rough_parts(seed: int) -> Case:
    """The parts on the desk again, each tilted, partly hidden, cut by the frame or crossed by another."""
    rng, case = np.random.default_rng([seed, 10]), parts(True, seed)
    shots = list(zip(case.labels, map(Shot, case.images, case.masks or []), strict=True))
    case = replace(case, queries=[], truths=[])
    for number in range(120):
        image, kind = drawings.clutter(240, 320, seed + number), number % 4
        (label, shot), (other_label, other) = (
            _glossy(rng, *shots[n]) for n in rng.integers(len(shots), size=2)
        )
        squash = geometry.turn(rng.uniform(0, 180)) @ np.diag(
            [1, rng.uniform(0.75, 0.9) if kind == 0 else 1, 1]
        )
        matrix = (
            geometry.shift(25 if kind == 1 else 160, 120)
            @ squash
            @ _any_way(rng, shot, np.zeros(2), (0.9, 1.5))
        )
        points = geometry.apply(matrix, _put(image, label, shot, matrix).points)
        truths = [Truth(label, (*points.min(axis=0), *points.max(axis=0)))]
        if kind == 2:
            edge = round(np.quantile(points[:, 0], rng.uniform(0.15, 0.4)))
            image[:, :edge] = drawings.clutter(240, 320, seed + number + 1)[:, :edge]
        elif kind == 3:
            truths.append(
                _put(
                    image,
                    other_label,
                    other,
                    _any_way(rng, other, rng.uniform(-40, 40, 2) + np.array([160, 120])),
                )
            )
        case.queries.append(image)
        case.truths.append(truths)
    return case


def _half_known(seed: int, shots: list[tuple[str, Shot]], sizes: tuple[float, float]) -> Case:
    """Scenes on a drawn desk, with the first half of the objects learned."""
    rng, case = np.random.default_rng([seed, 7]), _learning(shots[: len(shots) // 2], "found")
    for number in range(40):
        shown, light = (
            [shots[n] for n in rng.integers(len(shots), size=6)],
            partial(relit, rng) if number % 2 else np.asarray,
        )
        _fill(rng, case, drawings.clutter(480, 640, seed + number), shown, light, sizes)
    return case


def _other_hue(rgba: Array, degrees: float) -> Array:
    hsv = np.array(Image.fromarray(rgba[..., :3]).convert("HSV"))
    hsv[..., 0] += np.uint8(round(degrees * 256 / 360) % 256)
    return np.dstack([Image.frombytes("HSV", hsv.shape[1::-1], hsv.tobytes()).convert("RGB"), rgba[..., 3]])


def flavours(seed: int) -> Case:
    """Drawn packages. The unknown ones share their designs' parts, or are a known one in other colours."""
    drawn = [drawings.product(1000 * seed + number) for number in range(50)]
    drawn += [_other_hue(rgba, (-1) ** n * (40 + 2 * n)) for n, rgba in enumerate(drawn[:40])]
    return _half_known(
        seed,
        [(f"pack{n}", Shot(rgba[..., :3], rgba[..., 3] > 127)) for n, rgba in enumerate(drawn)],
        (0.24, 0.9),
    )


def siblings(seed: int) -> Case:
    """The cartons' catalogue pictures, of which half are unknown flavours of the same brands."""
    images, labels = datasets.labelled("cartons", "examples")
    shots = [
        (label, Shot(image, np.asarray(foreground(image))))
        for image, label in zip(images, labels, strict=True)
    ]
    return _half_known(
        seed, [shots[n] for n in np.random.default_rng(seed).permutation(len(shots))], (0.6, 1)
    )


def mixed(seed: int) -> Case:
    """As `clutter`, with every second object learned in grey."""
    case = turntable("clutter", seed)
    return replace(
        case, images=[_grey(image) if n // 4 % 2 else image for n, image in enumerate(case.images)]
    )


def _one_view_each(seed: int) -> tuple[list[tuple[str, Shot]], list[list[Array]]]:
    """A view of each COIL-100 object, and what to cut its clutter from."""
    rng = np.random.default_rng([seed, 5])
    views = [(n, 5 * int(rng.integers(72))) for n in range(1, 101)]
    others = _unlearned(seed, views, 360)
    return _coil(views), [others[:n] + others[n + 1 :] for n in range(len(views))]


def placement(seed: int) -> Case:
    """One view of each COIL-100 object, turned, scaled and relit, to be placed within a pixel."""
    rng, (shots, pools) = np.random.default_rng([seed, 12]), _one_view_each(seed)
    case = _learning(shots, "placed")
    for (label, shot), pool in zip(shots, pools, strict=True):
        image = clutter(rng, pool, 256, 256)
        case.truths.append([_put(image, label, shot, _any_way(rng, shot, rng.uniform(104, 152, 2)))])
        case.queries.append(relit(rng, image))
    return case


def tiny(seed: int) -> Case:
    """As `placement`, but six to a scene at 48 to 72 pixels, with half of the objects unknown."""
    rng, (shots, _) = np.random.default_rng([seed, 8]), _one_view_each(seed)
    case, pool = _learning(shots[::2], "found"), [shot.image for _, shot in shots[1::2]]
    for _ in range(40):
        _fill(rng, case, pool, [shots[n] for n in rng.integers(100, size=6)], np.asarray, (0.42, 0.62))
    return case


def strangers(seed: int) -> Case:
    """Real photos full of unknown things, with one known object or part pasted into each."""
    rng = np.random.default_rng([seed, 9])
    shots = [(f"obj{n}", datasets.coil(n, 5 * int(rng.integers(72)))) for n in range(1, 101, 2)]
    shots += [(f"part{n}", _part(rng)) for n in range(10)]
    case = _learning(shots, "found")
    for photo in (
        datasets.labelled("cartons", "photos")[0][::8] + datasets.labelled("covers", "photos")[0][::2]
    ):
        image, (label, shot) = photo.copy(), shots[rng.integers(len(shots))]
        centre = rng.uniform(0.3, 0.7, 2) * image.shape[1::-1]
        case.truths.append([_put(image, label, shot, _any_way(rng, shot, centre, (0.6, 1.6)))])
        case.queries.append(image)
    return case


def edges(seed: int) -> Case:
    """As `placement`, but tilted, blurred and with up to 40% of the object outside the frame."""
    rng, (shots, pools) = np.random.default_rng([seed, 6]), _one_view_each(seed)
    case = _learning(shots, "found")
    for (label, shot), pool in zip(shots, pools, strict=True):
        image = clutter(rng, pool, 240, 320)
        tilt = np.array([[1, 0, 0], [0, rng.uniform(0.7, 1), 0], [*rng.uniform(-0.0015, 0.0015, 2), 1]])
        centre = geometry.shift(rng.choice([18, 301]), rng.uniform(70, 170))
        matrix = (
            centre @ geometry.turn(rng.uniform(0, 360)) @ tilt @ _any_way(rng, shot, np.zeros(2), (0.9, 1.5))
        )
        points = geometry.apply(matrix, _put(image, "", shot, matrix).points)
        case.truths.append([Truth(label, (*points.min(axis=0), *points.max(axis=0)))])
        case.queries.append(
            np.asarray(Image.fromarray(image).filter(ImageFilter.GaussianBlur(rng.uniform(0, 1.8))))
        )
    return case


CASES: dict[str, Callable[[int], Case]] = {
    **{
        kind: partial(turntable, kind)
        for kind in ("plain", "clutter", "upright", "occluded", "relit", "turned", "small", "grey")
    },
    "mixed": mixed,
    "cartons": partial(photos, "cartons"),
    "covers": partial(photos, "covers"),
    "resized": resized,
    "scenes": partial(scenes, "clutter"),
    "grey-scenes": partial(scenes, "grey"),
    "tray-scenes": partial(scenes, "tray"),
    "parts": partial(parts, False),
    "desk-parts": partial(parts, True),
    "rough-parts": rough_parts,
    "siblings": siblings,
    "flavours": flavours,
    "tiny": tiny,
    "strangers": strangers,
    "edges": edges,
    "placement": placement,
}
