import errno
import os
import sys

import pytest

from voxseek.runtime.durable import sync_file

fcntl = pytest.importorskip("fcntl")


@pytest.mark.parametrize(("supported", "expected"), [(True, ["full"]), (False, ["fsync"])])
def test_macos_flushes_the_disks_cache_where_the_filesystem_can(monkeypatch, supported, expected):
    calls = []

    def full_sync(descriptor, command):
        assert (descriptor, command) == (7, 51)
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append("full")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda descriptor: calls.append("fsync"))
    sync_file(7)
    assert calls == expected
