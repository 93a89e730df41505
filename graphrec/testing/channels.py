"""The checks of calculators and memories."""

import copy
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import astuple, replace
from pathlib import Path
from typing import Any

import numpy as np

from graphrec import geometry
from graphrec.api import Calculator, Features, Layout, Matches, Memory, Part, View
from graphrec.arrays import Array
from graphrec.lazy import Lazy
from graphrec.pipeline.checks import check_memory_contents, checked_features, checked_matches, checked_tables
from graphrec.saving import storage
from graphrec.testing.rules import checked_name, fresh, rule
from graphrec.work import Work, one_blas_thread
from graphrec_ext.warp import Mipmap

THREADS = Work(workers=4)
TURN = 30
LAYOUTS = ((1, 37), (5, 8))
"""The (members, width) that a memory is tried with."""


def check_calculator(calculator: Calculator) -> None:
    """Check shapes, determinism, angles, masks, grey, blank and tiny images, saving and threads."""
    name = checked_name("features", calculator)
    examples = [_view(seed, 128, 128, True) for seed in range(4)]
    views = [*examples, _view(4, 97, 150, False), replace(examples[0], planes=examples[0].planes[:1])]

    def fitted(work: Work) -> Calculator:
        part = fresh(calculator)
        part.fit(Lazy(examples.__getitem__, range(len(examples))), work)
        return part

    with one_blas_thread():
        with rule(name, "describes colour and grey views of any size in one layout, without writing to them"):
            part = fitted(Work())
            first = checked_features(part.describe(views[0]), name, None)
            layout = Layout(part.similarity, first.members.shape[1], first.descriptors.shape[1])

            def describe(view: View, part: Calculator = part) -> Features:
                return checked_features(part.describe(view), name, layout)

            tables = [copy.deepcopy(describe(view)) for view in views]
        with rule(name, "finds features in a textured view, and places them inside it"):
            for view, table in zip(views, tables, strict=True):
                assert len(table) and table.valid.any(axis=1).all()
                assert (table.centres() >= -1).all() and (table.centres() <= view.grey.shape[::-1]).all()
        with rule(name, "gives angles when it declares `turns`, and only then"):
            assert all((table.angles is not None) == part.turns for table in tables)
        with rule(name, "gives the same features every time, from several threads too"):
            assert _same(map(describe, views), tables) and _same(THREADS.map(describe, views * 3), tables * 3)
        with rule(name, "gives from `describe_each`, if it has that, what `describe` gives"):
            if (together := part.describe_each(views)) is not None:
                joined, counts = checked_tables(together, name, layout, len(views))
                assert counts == list(map(len, tables)) and _same([joined], [Features.join(tables)])
        with rule(name, "fits the same state from the same seed, on any number of workers"):
            again = fitted(THREADS)
            assert _same((describe(view, again) for view in views), tables)
        with rule(name, "gives the same features after saving and loading"):
            again = fresh(calculator)
            again.restore(_through_a_file(part))
            assert _same((describe(view, again) for view in views), tables)
        with rule(name, "takes tiny views, perhaps giving no features"):
            for height, width in ((1, 1), (2, 40), (40, 3), (9, 9), (17, 16)):
                describe(_view(5, height, width, True)), describe(_view(5, height, width, False))
        with rule(name, "gives no features for a blank view, since they would match anything"):
            for grey in (0, 0.5, 1):
                assert not len(describe(View(np.full((1, 96, 96), grey, np.float32), None, np.eye(3), False)))
        _check_masks(name, describe, examples[0])
        if part.turns:
            _check_angles(name, describe, examples[0])


def _check_angles(name: str, describe: Callable[[View], Features], view: View) -> None:
    """Features at one place of a picture and of its turned copy. A half turn between them is forgiven."""
    image = Mipmap(np.rint(255 * view.rgb).astype(np.uint8), np.eye(3))
    back = geometry.shift(64, 64) @ geometry.turn(TURN) @ geometry.shift(-64, -64)
    with rule(name, "gives angles in radians that grow as the picture turns clockwise on screen"):
        before, after = describe(view), describe(replace(view, planes=image.warp(back, 128, 128, True)))
        assert before.angles is not None and after.angles is not None
        near = np.linalg.norm(geometry.apply(back, after.centres())[:, None] - before.centres(), axis=2) < 3
        changes = (after.angles[:, None] - before.angles)[near]
        right, wrong = (np.mean(np.cos(2 * (changes - np.radians(turn))) > 0.85) for turn in (TURN, -TURN))
        assert right > max(0.25, 1.5 * wrong)


def _check_masks(name: str, describe: Callable[[View], Features], view: View) -> None:
    with rule(name, "gives no features where the mask is empty"):
        assert not len(describe(replace(view, mask=_read_only(np.zeros((128, 128), bool)))))
    with rule(name, "keeps its valid nodes on or near the mask"):
        table = describe(replace(view, mask=_read_only(np.tile(np.arange(128) < 72, (128, 1)))))
        assert len(table) and (table.xy[table.members[table.valid], 0] < 96).all()


def check_memory(memory: Memory) -> None:
    """Check shapes, recall, determinism, adding and removing on a copy, saving and threads,
    for each similarity that the memory declares."""
    name = checked_name("memory", memory)
    with one_blas_thread():
        for similarity in memory.similarities:
            for members, width in LAYOUTS:
                layout = Layout(similarity, members, width)
                _check_layout(f"{name}, with {layout},", memory, layout)


def _check_layout(name: str, memory: Memory, layout: Layout) -> None:
    batches = [_table(seed, count, layout) for seed, count in enumerate((40, 0, 1, 59, 30))]
    known, later = batches[:-1], batches[-1]
    learned, queries = Features.join(known), [*batches, _table(9, 25, layout)]

    def begun() -> Memory:
        part = fresh(memory)
        part.begin(layout)
        return part

    def taught(part: Memory, tables: Sequence[Features], work: Work) -> Memory:
        part.add(Lazy(tables.__getitem__, range(len(tables))), work)
        return part

    def ask(part: Memory, table: Features) -> Matches:
        return checked_matches(part.query(table), type(part).__name__, len(table), len(part.origins()))

    def answers(part: Memory) -> list[Matches]:
        return [copy.deepcopy(ask(part, table)) for table in queries]

    def recalls(part: Memory, table: Features) -> None:
        """A memory that holds `table` takes most entries' own features for those entries."""
        check_memory_contents(part, type(part).__name__, len(table))
        matches, origins = ask(part, table), part.origins()
        rows = [slice(*matches.starts[origin : origin + 2]) for origin in origins]
        best = [
            matches.entries[row][matches.similarities[row].argmax()] if row.stop > row.start else -1
            for row in rows
        ]
        assert len(origins) and np.mean(origins[best] == origins) >= 0.9 and min(best) >= 0

    with rule(name, "learns and answers tables of any length, without writing to them"):
        part = taught(begun(), known, Work())
        before = answers(part)
    with rule(name, "matches an entry's own feature best to that entry, and numbers the features as added"):
        recalls(part, learned)
    with rule(name, "learns from a single feature"):
        recalls(taught(begun(), known[1:3], Work()), known[2])
    with rule(name, "has as observations what `query` gives for the learned features"):
        assert (seen := part.observations()) is None or _pairs(seen) == _pairs(ask(part, learned))
    with rule(name, "answers the same every time, from several threads too"):
        assert _same(THREADS.map(lambda table: ask(part, table), queries * 3), before * 3)
    with rule(name, "learns the same from the same seed, on any number of workers"):
        assert _same(answers(taught(begun(), known, THREADS)), before)
    with rule(name, "goes on learning in a shallow copy, and leaves the original answering as before"):
        grown = taught(copy.copy(part), [later], Work())
        taught(copy.copy(part), queries[-1:], Work())  # a second copy must not overwrite the first
        recalls(grown, Features.join(batches))
        assert _same(answers(part), before)
    with rule(
        name, "removes from a shallow copy, numbering the rest again, and leaves the original as before"
    ):
        reduced = copy.copy(part)
        if reduced.remove(_read_only(np.arange(len(learned)) >= len(known[0]))):
            recalls(reduced, Features.join(known[1:]))
        assert _same(answers(part), before)
    with rule(name, "answers the same, and learns the same, after saving and loading"):
        again = begun()
        again.restore(_through_a_file(part))
        assert _same(answers(again), before)
        assert _same(answers(taught(again, [later], Work())), answers(grown))


def _through_a_file(part: Part) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        storage.write(Path(folder, "part"), part.state())
        return storage.read(Path(folder, "part"))


def _same(results: Any, expected: Sequence[Any]) -> bool:
    return all(
        np.array_equal(ours, theirs)
        for pair in zip(results, expected, strict=True)
        for ours, theirs in zip(*map(astuple, pair), strict=True)
    )


def _pairs(matches: Matches) -> set[tuple[int, int]]:
    return set(zip(matches.features().tolist(), matches.entries.tolist(), strict=True))


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def _view(seed: int, height: int, width: int, is_example: bool) -> View:
    """Overlapping blocks of several sizes, in colour."""
    rng, planes = np.random.default_rng(seed), np.zeros((3, height, width), np.float32)
    for side in (3, 7, 19):
        planes += rng.uniform(-1, 1, planes.shape)[:, np.arange(height) // side][
            :, :, np.arange(width) // side
        ]
    planes *= np.array([0.13, 0.03, 0.03], np.float32)[:, None, None]
    planes[0] += 0.5
    return View(_read_only(planes), None, _read_only(np.eye(3)), is_example)


def _table(seed: int, count: int, layout: Layout) -> Features:
    """Features of signed descriptors that share nodes, some of them invalid."""
    rng, nodes = np.random.default_rng(seed), count + layout.members - 1
    members = np.add.outer(np.arange(count, dtype=np.int32), np.arange(layout.members, dtype=np.int32))
    valid = (rng.random(members.shape) < 0.9) | (np.arange(layout.members) <= layout.members // 2)
    xy, descriptors = rng.uniform(0, 100, (nodes, 2)), rng.normal(0.3, 1, (nodes, layout.width))
    return Features(*map(_read_only, (xy.astype(np.float32), descriptors.astype(np.float32), members, valid)))
