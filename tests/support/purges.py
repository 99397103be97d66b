"""Holding back the purge of what is deleted, and searching files for what it should have removed."""

import gzip
import os
import re
import zipfile
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from support.stored import query
from support.tenants import transaction
from support.volume import eventually

_ZEROS = bytes(64 * 1024)
_NEVER = 4_000_000_000_000
_HOLD = {
    "sqlite": [
        "CREATE TRIGGER held AFTER INSERT ON deletions BEGIN "
        f"UPDATE deletions SET due_at = {_NEVER} WHERE id = new.id; END"
    ],
    "postgresql": [
        "CREATE FUNCTION held() RETURNS trigger LANGUAGE plpgsql AS "
        f"'BEGIN NEW.due_at = {_NEVER}; RETURN NEW; END'",
        "CREATE TRIGGER held BEFORE INSERT ON deletions FOR EACH ROW EXECUTE FUNCTION held()",
    ],
}
_RELEASE = {"sqlite": "DROP TRIGGER held", "postgresql": "DROP FUNCTION held CASCADE"}


@contextmanager
def purge_held(server):
    """Of what is deleted meanwhile, only the request's own slice is removed."""
    with transaction(server) as tx:
        for statement in _HOLD[tx.dialect]:
            tx.execute(sa.text(statement))
    try:
        yield
    finally:
        with transaction(server) as tx:
            tx.execute(sa.text(_RELEASE[tx.dialect]))
            tx.execute(sa.text("UPDATE deletions SET due_at = 0"))


def wait_for_purge(server):
    eventually(lambda: not query(server, "SELECT id FROM deletions UNION ALL SELECT session_id FROM purges"))


def searchable_bytes(path):
    """A file's content, less each block that is all zeros. A server's reserve file is 64 MiB of those."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, len(_ZEROS)), b"")
        return b"".join(b"\0" if block == _ZEROS else block for block in blocks)


def marked_in(place, mark):
    """The words that begin with `mark` and end in "0", in the files and names of a folder or a backup."""
    if place.is_dir():
        files = {}
        for path in (Path(at, name) for at, folders, names in os.walk(place) for name in folders + names):
            with suppress(FileNotFoundError):  # the server is at work
                files[str(path)] = searchable_bytes(path) if path.is_file() else b""
    else:
        with zipfile.ZipFile(place) as archive:
            files = {name: archive.read(name) for name in archive.namelist()}
    found = set()
    for name, data in files.items():
        plain = gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
        found.update(re.findall(f"{mark}([a-z]+)0".encode(), name.encode() + plain))
    return {word.decode() for word in found}
