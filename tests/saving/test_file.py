import errno
import json
import multiprocessing
import os
import pickle
import resource
import signal
import threading

import numpy as np
import pytest
from xxhash import xxh3_128_digest

from graphrec.errors import ModelError
from graphrec.saving import storage

GRID = np.arange(24).reshape(4, 6)
STATE = {"z": [1, "007", 2.5, None, True], "a": {"grid": GRID, "rows": [{"é\udc80": GRID > 3}]}}


@pytest.fixture
def path(tmp_path):
    storage.write(tmp_path / "model.grec", STATE)
    return tmp_path / "model.grec"


def assert_old_model_alone(path):
    np.testing.assert_equal(storage.read(path), STATE)
    assert list(path.parent.iterdir()) == [path]


def test_values_keep_their_type_and_order(path):
    state = storage.read(path)
    np.testing.assert_equal(state, STATE)
    assert list(state) == ["z", "a"]
    assert list(map(type, state["z"])) == list(map(type, STATE["z"]))
    storage.write(path, {"$array": (np.int64(1), np.float32(0.5)), "$$": np.str_("x")})
    assert storage.read(path) == {"$array": [1, 0.5], "$$": "x"}


@pytest.mark.parametrize("dtype", [*storage.DTYPES, ">i4", ">f8"])
@pytest.mark.parametrize("array", [GRID, GRID.T, GRID[::2, ::-1], GRID[:0], np.array(3)])
def test_arrays_of_any_type_and_layout(path, dtype, array):
    storage.write(path, {"array": array.astype(dtype, order="K"), "strided": GRID.astype(dtype)[:, ::2]})
    state = storage.read(path)
    np.testing.assert_array_equal(state["array"], array.astype(np.dtype(dtype).name), strict=True)
    np.testing.assert_array_equal(state["strided"], GRID.astype(dtype)[:, ::2])
    assert state["array"].flags.c_contiguous and not state["array"].flags.writeable


def test_equal_content_is_stored_once_in_the_same_bytes(path, monkeypatch):
    monkeypatch.setattr(storage, "CHUNK", 999)
    monkeypatch.setattr(storage, "SYNC_EVERY", 30_000)
    big = np.random.default_rng(0).random(10_000)
    storage.write(path, {"a": big, "b": big.copy().reshape(100, 100)})
    first = path.read_bytes()
    assert len(first) < big.nbytes + 200
    storage.write(path, storage.read(path))
    assert path.read_bytes() == first


@pytest.mark.parametrize("value", [np.array([None]), np.array(["a"]), {1: 2}, {3}, float("nan")])
def test_what_cannot_be_saved_is_refused(path, value):
    with pytest.raises(ModelError, match=r"model\.grec: cannot save"):
        storage.write(path, {"value": value})
    assert_old_model_alone(path)


def test_every_changed_or_missing_byte_is_noticed(path):
    whole = path.read_bytes()
    for place, byte in enumerate(whole):
        for content in (whole[:place], whole[:place] + bytes([byte ^ 1]) + whole[place + 1 :], whole + b"\0"):
            path.write_bytes(content)
            with pytest.raises(ModelError, match=r"model\.grec"):
                storage.read(path)


def test_each_refusal_gives_its_cause(path):
    whole = path.read_bytes()
    for content, message in [
        (b"", "empty"),
        (whole[:-40], "truncated"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (pickle.dumps(STATE), "not a graphrec model"),
        (whole[:8] + b"\x09" + whole[9:], "format 9, newer"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ModelError, match=message):
            storage.read(path)
    with pytest.raises(ModelError, match="folder"):
        storage.read(path.parent)
    with pytest.raises(ModelError, match="no such file"):
        storage.read(path.as_uri())


@pytest.mark.parametrize(
    "value",
    [
        {"$array": ["object", [1], 0]},
        {"$array": ["uint8", [9], 0]},
        {"$array": ["uint8", [-1], 0]},
        {"$array": ["uint8", [8], 2]},
        {"$array": ["uint8", [10**12, 0], 1]},
        {"$array": ["bool", [8], 0]},
        {"$array": None},
        float("inf"),
    ],
)
def test_a_valid_checksum_excuses_nothing(path, value):
    header = json.dumps({"blocks": [8, 0], "state": {"value": value}}).encode()
    content = storage.PREFIX.pack(storage.SIGNATURE, storage.VERSION, len(header)) + header + bytes(range(8))
    path.write_bytes(content + xxh3_128_digest(content))
    with pytest.raises(ModelError, match="makes no sense"):
        storage.read(path)


def test_permissions_are_ordinary_and_links_survive(path):
    plain, link = path.with_name("plain"), path.with_name("link.grec")
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o600)
    link.symlink_to(path)
    storage.write(link, {"new": 1})
    assert link.is_symlink() and storage.read(path) == {"new": 1}
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_a_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, message in [("pipe", "device"), ("", "folder"), ("no/model.grec", "folder does not exist")]:
        with pytest.raises(ModelError, match=message):
            storage.write(tmp_path / name, STATE)
        with pytest.raises(ModelError, match=message), storage.locked(tmp_path / name):
            pass


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "No space left"), ModelError)],
)
def test_an_interrupted_save_leaves_the_old_model(path, monkeypatch, fault, raised):
    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        storage.write(path, {"new": 1})
    assert_old_model_alone(path)


def save_without_room(path):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))
    try:
        storage.write(path, {"big": np.arange(100_000)})
    except ModelError:
        os._exit(3)


def test_running_out_of_room_midway_leaves_the_old_model(path):
    process = multiprocessing.get_context("fork").Process(target=save_without_room, args=(path,))
    process.start()
    process.join()
    assert process.exitcode == 3
    assert_old_model_alone(path)


def count_up(path):
    for _ in range(15):
        with storage.locked(path):
            storage.write(path, {"count": storage.read(path)["count"] + 1})


def test_locked_writers_lose_nothing(path):
    storage.write(path, {"count": 0})
    kinds = [multiprocessing.get_context("fork").Process] * 2 + [threading.Thread] * 2
    writers = [kind(target=count_up, args=(path,)) for kind in kinds]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    assert storage.read(path) == {"count": 60}
    assert list(path.parent.iterdir()) == [path]
