"""A save keeps who may use the file, and takes its turn on NFS too."""

import errno
import fcntl
import os
import struct

import pytest

from graphrec.saving import atomic

OWNER, USER, GROUP, MASK, OTHERS = 1, 2, 4, 16, 32
RIGHTS = [(OWNER, 6, -1), (USER, 6, 1234), (GROUP, 0, -1), (MASK, 6, -1), (OTHERS, 0, -1)]
LIST = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in RIGHTS)


def save(path):
    with atomic.replacing(path) as file:
        file.write(b"new")
    assert path.read_bytes() == b"new" and list(path.parent.iterdir()) == [path]


def set_list(path, name):
    try:
        os.setxattr(path, name, LIST)
    except (OSError, AttributeError):
        pytest.skip("this file system has no access lists")


def test_the_access_list_is_kept(tmp_path):
    (path := tmp_path / "model").touch()
    os.utime(path, (0, 0))
    set_list(path, atomic.ACCESS_LIST)
    save(path)
    assert os.getxattr(path, atomic.ACCESS_LIST) == LIST and path.stat().st_mtime > 0


def test_the_folders_default_list_is_not_gained(tmp_path):
    (path := tmp_path / "model").touch(0o640)
    set_list(tmp_path, "system.posix_acl_default")
    save(path)
    assert atomic.ACCESS_LIST not in os.listxattr(path) and path.stat().st_mode & 0o777 == 0o640


def test_any_user_may_open_the_lock_for_writing(tmp_path):
    with atomic.turn(tmp_path / "model"):
        assert (tmp_path / ".model.lock").stat().st_mode & 0o777 == 0o666


def test_a_lock_that_another_user_left_on_nfs(tmp_path, monkeypatch):
    (lock := tmp_path / ".model.lock").write_text("another user's")
    flock, opener, granted = fcntl.flock, os.open, []

    def as_on_nfs(descriptor, operation):
        if operation == fcntl.LOCK_EX and fcntl.fcntl(descriptor, fcntl.F_GETFL) & 3 == os.O_RDONLY:
            raise OSError(errno.EBADF, "Bad file descriptor")
        flock(descriptor, operation)
        granted.append(operation)

    def as_a_stranger(path, flags, mode=0o777):
        if path == lock and flags & os.O_RDWR and lock.exists() and lock.read_text():
            raise PermissionError
        return opener(path, flags, mode)

    monkeypatch.setattr(fcntl, "flock", as_on_nfs)
    monkeypatch.setattr(os, "open", as_a_stranger)
    save(tmp_path / "model")
    assert granted == [fcntl.LOCK_SH, fcntl.LOCK_EX, fcntl.LOCK_UN]
