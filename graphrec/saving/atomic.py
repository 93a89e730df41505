"""Replace a file whole or not at all, and let its writers take turns."""

import fcntl
import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_held: set[tuple[int, int, Path]] = set()
"""The (process, thread, lock file) of each turn in progress."""


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".{target.name}.{suffix}")


def _target(path: str | os.PathLike[str]) -> Path:
    """The file behind any links. A folder or a device must never be replaced."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise OSError("it is a folder or a device, not a file")
    return target


def _acquire(lock: Path) -> int:
    while True:
        try:
            descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        except PermissionError:
            if not lock.exists():
                raise
            descriptor = os.open(lock, os.O_RDONLY | os.O_NOFOLLOW)  # another user's
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            with suppress(FileNotFoundError):  # the last holder removed it while we waited
                if os.path.samestat(os.fstat(descriptor), lock.stat()):
                    return descriptor
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


@contextmanager
def turn(path: str | os.PathLike[str]) -> Iterator[None]:
    """Wait until no other thread or process is writing `path`, and keep them out. May be nested.

    The system frees the lock of a process that is killed.
    """
    lock = _beside(_target(path), "lock")
    holder = (os.getpid(), threading.get_ident(), lock)
    if holder in _held:
        yield
        return
    descriptor = _acquire(lock)
    try:
        _held.add(holder)
        yield
    finally:
        _held.discard(holder)
        with suppress(OSError):
            lock.unlink()
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # closing is not enough once a child has been forked
        os.close(descriptor)


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place and permissions of `path` if the block succeeds."""
    target = _target(path)
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("it is read-only")
    with turn(target):
        draft = _beside(target, "part")
        try:
            draft.unlink(missing_ok=True)  # left by a writer that was killed
            with draft.open("xb") as file:
                with suppress(OSError):  # a new file, or a file system without owners and modes
                    old = target.stat()
                    draft.chmod(stat.S_IMODE(old.st_mode))
                    os.chown(draft, old.st_uid if os.geteuid() == 0 else -1, old.st_gid)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
        with suppress(OSError):  # not every file system can sync a folder
            folder = os.open(target.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
