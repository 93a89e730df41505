"""The `.grec` file: a tree of JSON values and arrays (see docs/model-format.md).

    signature, version, header length | JSON header | blocks of array bytes | XXH3-128 of all before

Arrays are read into memory, not mapped: a mapped file that is overwritten in place, as `cp` does,
would change under the kernels after it had been checked.
"""

import json
import math
import os
import struct
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from xxhash import xxh3_128, xxh3_128_digest

from graphrec.api import State
from graphrec.arrays import Array
from graphrec.errors import ModelError
from graphrec.inputs.files import reason
from graphrec.packing import Packed
from graphrec.saving import atomic
from graphrec_ext.memory import LINE, aligned

SIGNATURE = b"\x89GREC\r\n\x1a"
VERSION = 2
PREFIX = struct.Struct("<8sIQ")
CHECKSUM_BYTES = 16
DTYPES = {np.dtype(code).name: np.dtype(code).newbyteorder("<") for code in "?bhiqBHIQefdFD"}
ARRAY, PACKED = "$array", "$packed"
"""The keys that stand for an array. A state's own keys that begin with `$` get a second one."""

CHUNK = 1 << 22
SYNC_EVERY = 1 << 27
"""Bytes between flushes to the disk, so that Ctrl-C never waits for a long one."""
SMALL_BLOCK = 1 << 20
"""Smaller blocks are read into one allocation, which the system can map in large pages."""
LONGEST_EMPTY = 1 << 24
"""An empty array costs the file nothing, so its other axes need a bound of their own."""


class _Packer:
    """Splits a state into JSON and distinct blocks of bytes."""

    def __init__(self) -> None:
        self.blocks: list[Array] = []
        self.numbers: dict[bytes, int] = {}

    def pack(self, value: Any) -> Any:
        if isinstance(value, Packed):
            return {PACKED: [value.coding, value.shape, self.block(value.data)]}
        if isinstance(value, np.ndarray):
            return {ARRAY: [value.dtype.name, value.shape, self.block(value)]}
        if isinstance(value, Mapping):
            if not all(isinstance(key, str) for key in value):
                raise TypeError(f"names must be text, not {list(value)}")
            return {"$" * key.startswith("$") + key: self.pack(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self.pack(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    def block(self, array: Array) -> int:
        if array.dtype.name not in DTYPES:
            raise TypeError(f"arrays must hold numbers, not {array.dtype}")
        if array.dtype == bool and array.view(np.uint8).max(initial=0) > 1:
            array = array.view(np.uint8) != 0  # Pillow's booleans are 0 and 255
        block = np.ascontiguousarray(array, DTYPES[array.dtype.name]).reshape(-1).view(np.uint8)
        number = self.numbers.setdefault(xxh3_128_digest(block.data), len(self.blocks))
        if number == len(self.blocks):
            self.blocks.append(block)
        return number


def digest(state: State) -> str:
    """Equal for equal states."""
    packer = _Packer()
    return xxh3_128(repr(packer.pack(state)).encode() + b"".join(packer.numbers)).hexdigest()


def _unpack(value: Any, blocks: list[Array]) -> Any:
    if isinstance(value, list):
        return [_unpack(item, blocks) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is not finite")
    if not isinstance(value, dict):
        return value
    if PACKED in value:
        coding, shape, number = value[PACKED]
        if not _are_counts([number, *shape]):
            raise ValueError("a packed array has an impossible shape")
        return Packed(coding, tuple(shape), blocks[number])
    if ARRAY not in value:
        return {key.removeprefix("$"): _unpack(item, blocks) for key, item in value.items()}
    dtype, shape, number = value[ARRAY]
    if not _are_counts([number, *shape]) or (0 in shape and math.prod(filter(None, shape)) > LONGEST_EMPTY):
        raise ValueError("an array has an impossible shape")
    if dtype == "bool" and blocks[number].max(initial=0) > 1:
        raise ValueError("a boolean is neither 0 nor 1")
    return blocks[number].view(DTYPES[dtype]).reshape(shape)


def _are_counts(values: list[Any]) -> bool:
    return all(type(value) is int and value >= 0 for value in values)


def _chunks(block: Array) -> Iterator[memoryview]:
    return (block.data[start : start + CHUNK] for start in range(0, len(block), CHUNK))


def _unwritable(path: str | os.PathLike[str], error: Exception) -> ModelError:
    cause = "its folder does not exist" if isinstance(error, FileNotFoundError) else reason(error)
    return ModelError(f"{os.fspath(path)}: cannot save the model: {cause}")


def write(path: str | os.PathLike[str], state: State) -> None:
    """Save a state. Whatever goes wrong, `path` holds either all of it or what it held before."""
    packer = _Packer()
    try:
        tree = packer.pack(state)
        contents = {"blocks": [len(block) for block in packer.blocks], "state": tree}
        header = json.dumps(contents, allow_nan=False, separators=(",", ":")).encode()
    except (TypeError, ValueError) as error:
        raise _unwritable(path, error) from error
    start = np.frombuffer(PREFIX.pack(SIGNATURE, VERSION, len(header)) + header, np.uint8)
    checksum, unsynced = xxh3_128(), 0
    try:
        with atomic.replacing(path) as file:
            for block in (start, *packer.blocks):
                for chunk in _chunks(block):
                    checksum.update(chunk)
                    unsynced += file.write(chunk)
                    if unsynced > SYNC_EVERY:
                        os.fsync(file.fileno())
                        unsynced = 0
            file.write(checksum.digest())
    except OSError as error:
        raise _unwritable(path, error) from error


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The state in a file, with read-only arrays and with lists for its tuples."""
    name = os.fspath(path)
    try:
        if Path(name).exists() and not Path(name).is_file():
            raise ModelError("this is a folder or a device, not a model file")
        with Path(name).open("rb") as file:
            return _read(file)
    except ModelError as error:
        raise ModelError(f"{name}: {error}") from None
    except (OSError, MemoryError) as error:
        raise ModelError(f"{name}: cannot read the model: {reason(error)}") from error
    except (ValueError, TypeError, LookupError, RecursionError) as error:
        raise ModelError(f"{name}: the model is damaged: its header makes no sense") from error


def _room_for(sizes: list[int]) -> list[Array]:
    """A block of each size. Every one starts on a cache line."""
    ends = list(accumulate((-(-size // LINE) * LINE * (size < SMALL_BLOCK) for size in sizes), initial=0))
    shared = aligned((ends[-1],), np.uint8, np.empty)
    return [
        shared[start : start + size] if size < SMALL_BLOCK else aligned((size,), np.uint8, np.empty)
        for start, size in zip(ends, sizes, strict=False)
    ]


def _read(file: BinaryIO) -> dict[str, Any]:
    prefix = file.read(PREFIX.size)
    if not prefix:
        raise ModelError("the file is empty")
    if not SIGNATURE.startswith(prefix[: len(SIGNATURE)]):
        raise ModelError("this is not a graphrec model")
    truncated = ModelError("the model is damaged: the file is truncated")
    if len(prefix) < PREFIX.size:
        raise truncated
    _, version, header_bytes = PREFIX.unpack(prefix)
    if version > VERSION:
        raise ModelError(f"the model has format {version}, newer than this graphrec reads: upgrade graphrec")
    room = os.fstat(file.fileno()).st_size - PREFIX.size - header_bytes - CHECKSUM_BYTES
    if room < 0:
        raise truncated
    header = file.read(header_bytes)
    contents = json.loads(header)
    if not version or not _are_counts(contents["blocks"]):
        raise ValueError("no such version or block")
    if sum(contents["blocks"]) > room:
        raise truncated

    checksum = xxh3_128(prefix + header)
    blocks = _room_for(contents["blocks"])
    for block in blocks:
        for chunk in _chunks(block):
            file.readinto(chunk)  # type: ignore[attr-defined]
            checksum.update(chunk)
        block.flags.writeable = False
    if file.read(CHECKSUM_BYTES + 1) != checksum.digest():
        raise ModelError("the model is damaged: its checksum does not match")
    state = _unpack(contents["state"], blocks)
    if not isinstance(state, dict):
        raise TypeError("the state has no names")
    return state


@contextmanager
def locked(path: str | os.PathLike[str]) -> Iterator[None]:
    """Keep other writers of a model out while it is loaded, changed and saved. Readers never wait."""
    with ExitStack() as stack:
        try:
            stack.enter_context(atomic.turn(path))
        except OSError as error:
            raise _unwritable(path, error) from error
        yield
