"""Stops a server from removing files while another process reads a database snapshot that refers to them.

The reader takes the hold before its snapshot, and the server checks after the deletion is committed. So a
deletion that finds no hold is already in every later snapshot, and the server needs no lock while it works.
"""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def holding(data: Path) -> Iterator[None]:
    """Several may hold at once. The kernel releases the hold if the holder dies."""
    with _locked(data, fcntl.LOCK_SH):
        yield


def is_held(data: Path) -> bool:
    try:
        with _locked(data, fcntl.LOCK_EX | fcntl.LOCK_NB):
            return False
    except BlockingIOError:
        return True


@contextmanager
def _locked(data: Path, how: int) -> Iterator[None]:
    descriptor = os.open(data, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        fcntl.flock(descriptor, fcntl.LOCK_UN)  # a child that was just forked may share the descriptor
        os.close(descriptor)
