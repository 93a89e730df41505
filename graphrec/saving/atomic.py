"""Replace a file whole or not at all, and let its writers take turns."""

import errno
import fcntl
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

ACCESS_LIST = "system.posix_acl_access"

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


def _open_lock(lock: Path) -> tuple[int, bool]:
    """A descriptor, and whether it is open for writing, as NFS needs for an exclusive lock."""
    try:
        descriptor = os.open(lock, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except PermissionError:
        if not lock.exists():
            raise
        return os.open(lock, os.O_RDONLY | os.O_NOFOLLOW), False  # another user's
    with suppress(OSError):
        if (facts := os.fstat(descriptor)).st_nlink == 1 and not facts.st_size:
            os.fchmod(descriptor, 0o666)  # for the other users who wait on it; it never holds anything
    return descriptor, True


def _acquire(lock: Path) -> int:
    while True:
        descriptor, writable = _open_lock(lock)
        try:
            exclusive = True
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX)
            except OSError as error:
                if writable or error.errno != errno.EBADF:
                    raise
                exclusive = False
                fcntl.flock(descriptor, fcntl.LOCK_SH)  # NFS grants this once its holder has gone
            with suppress(FileNotFoundError):  # the last holder removed it while we waited
                if os.path.samestat(os.fstat(descriptor), lock.stat()):
                    if exclusive:
                        return descriptor
                    lock.unlink()
        except BaseException:
            os.close(descriptor)
            raise
        os.close(descriptor)


def _copy_access(old: Path, new: Path) -> None:
    """Owner, group, mode and access list. Without the list, its mask would become the group's rights."""
    facts = old.stat()
    with suppress(OSError):  # not every file system has owners, lists and modes
        os.chown(new, facts.st_uid if os.geteuid() == 0 else -1, facts.st_gid)
    with suppress(OSError, AttributeError):
        os.removexattr(new, ACCESS_LIST)  # the folder's default
    with suppress(OSError):
        shutil.copystat(old, new)
        os.utime(new)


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
            exists = target.exists()
            with open(draft, "xb", opener=partial(os.open, mode=0o600 if exists else 0o666)) as file:
                if exists:
                    _copy_access(target, draft)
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
