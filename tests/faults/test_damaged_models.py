"""Seeded mutations of model files: 10,000 and more with GRAPHREC_THOROUGH=1."""

import json
import warnings

import numpy as np
from faults.children import assert_no_faults, outcomes
from faults.mutations import ODD_VALUES, mutated_bytes, mutated_tree, places_in
from saved_models.regenerate import queries
from xxhash import xxh3_128_digest

import graphrec
from graphrec.errors import GraphrecError
from graphrec.saving import storage
from graphrec_ext import simd


def use(path, seed):
    """Open a model, ask it and change it. Each step may refuse; the first must do so by name."""
    warnings.simplefilter("ignore")
    simd.use(simd.available()[seed // 6 % len(simd.available())])
    try:
        recognizer = graphrec.load(path, workers=1)
    except GraphrecError as error:
        assert str(path) in str(error)
        raise
    image = queries()[0]
    for found in (*recognizer.rank(image, n=3), *recognizer.detect(image)):
        json.dumps(found.to_dict(), allow_nan=False)
    recognizer.partial_fit([image], ["new"], categories={"kind": ["packet"]})
    recognizer.forget("gear").predict([image])


def test_states_with_a_valid_checksum(recognizer, rounds, tmp_path):
    recognizer.save(path := tmp_path / "model.grec")
    state = storage.read(path)

    def mutant(seed):
        return mutated_tree(np.random.default_rng(seed), state)

    def trial(seed):
        storage.write(path, mutant(seed)[0])
        use(path, seed)

    assert_no_faults(outcomes(trial, range(rounds(60, 2500))), lambda seed: mutant(seed)[1])


def test_every_parameter_with_every_odd_value(recognizer, rounds, tmp_path):
    recognizer.save(path := tmp_path / "model.grec")
    state = storage.read(path)
    places = [place for place in places_in(state) if "/parameters/" in place[0]]
    cases = [(*place, value) for place in places for value in ODD_VALUES]

    def trial(case):
        _, parent, key, value = cases[case]
        parent[key], before = value, parent[key]
        storage.write(path, state)
        parent[key] = before
        use(path, case)

    results = outcomes(trial, range(0, len(cases), rounds(11, 1)))
    assert_no_faults(results, lambda case: f"{cases[case][0]} = {cases[case][-1]!a}")


def test_bytes_with_and_without_a_valid_checksum(recognizer, rounds, tmp_path):
    recognizer.save(path := tmp_path / "model.grec")
    content, checksum = path.read_bytes()[:-16], path.read_bytes()[-16:]
    start = storage.PREFIX.size + storage.PREFIX.unpack_from(content)[2]

    def trial(seed):
        rng = np.random.default_rng(seed)
        if seed % 2:
            changed = mutated_bytes(rng, content[:start]) + content[start:]
        else:  # of the same length, so that the arrays are reached
            changed = (
                content[:start] + (mutated_bytes(rng, content[start:]) + content)[: len(content) - start]
            )
        path.write_bytes(changed + (xxh3_128_digest(changed) if seed % 3 else checksum))
        use(path, seed)

    assert_no_faults(outcomes(trial, range(rounds(30, 500))))
