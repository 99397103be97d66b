"""A backup is a ZIP file. Its manifest says what wrote it, and has the SHA-256 of every other member."""

import hashlib
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, BinaryIO

from pydantic import BaseModel

from roost.db.migrate import revisions
from roost.models.embedded.saved_choice import CHOICE_FILE
from roost.protocol.base import now
from roost.security.keys import KEY_FILE
from roost.settings import MIB

FORMAT = 1
MANIFEST = "roost-backup.json"
DATABASE = "roost.db"
TREE = ".tar.gz"  # the suffix of a packed volume or sandbox folder

_NAME = r"\w[^/\0]*"
_TREES = re.compile(rf"(volumes/{_NAME}|sandboxes/{_NAME}/[\w-]+/workspace){re.escape(TREE)}")
_BLOBS = re.compile(rf"blobs(/{_NAME})+")
# What zipfile raises, by which bytes are wrong.
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError)


class Refused(Exception):
    """Nothing was done. The message is for the administrator."""


class _ManifestHeader(BaseModel):
    """What every format's manifest has."""

    format: int
    roost: str


class Manifest(_ManifestHeader):
    revision: str
    created_at: datetime
    sha256: dict[str, str]


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self.sha256: dict[str, str] = {}

    def add(self, name: str, source: IO[bytes]) -> None:
        self._archive.compression = zipfile.ZIP_STORED if is_tree(name) else zipfile.ZIP_DEFLATED
        with self._archive.open(name, "w", force_zip64=True) as member:
            self.sha256[name] = _copy_and_digest(source, member)


@contextmanager
def writing(file: BinaryIO, revision: str) -> Iterator[Writer]:
    began = now()
    with zipfile.ZipFile(file, "w", compresslevel=1) as archive:
        writer = Writer(archive)
        yield writer
        manifest = Manifest(
            format=FORMAT, roost=version("roost"), revision=revision, created_at=began, sha256=writer.sha256
        )
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=2), zipfile.ZIP_DEFLATED)


class Reader:
    def __init__(self, path: Path, file: BinaryIO) -> None:
        self._path = path
        if file.read(4) != b"PK\x03\x04":
            raise Refused(f"{path} is not a Roost backup.")
        with self._reading("it is cut short, or its index is unreadable"):
            self._archive = zipfile.ZipFile(file)
        with self._reading("it has no readable manifest"):
            text = self._member(MANIFEST).read()
            header = _ManifestHeader.model_validate_json(text)
            manifest = Manifest.model_validate_json(text) if header.format <= FORMAT else None
        if manifest is None or manifest.revision not in revisions():
            raise Refused(f"{path} was made by a newer Roost ({header.roost}). Upgrade Roost to restore it.")
        self.manifest = manifest
        if DATABASE not in manifest.sha256 or not all(map(_is_member_name, manifest.sha256)):
            raise self._damaged("its manifest does not list the files of a backup")

    def extract(self, name: str, target: IO[bytes]) -> None:
        with self._reading(f"{name} is missing or unreadable"), self._member(name) as member:
            digest = _copy_and_digest(member, target)
        if digest != self.manifest.sha256[name]:
            raise self._damaged(f"{name} does not match its digest")

    def _member(self, name: str) -> IO[bytes]:
        entry = self._archive.getinfo(name)
        if entry.header_offset < 0 or entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise zipfile.BadZipFile  # zipfile's own OSError would look like a fault of the disk
        return self._archive.open(entry)

    @contextmanager
    def _reading(self, otherwise: str) -> Iterator[None]:
        try:
            yield
        except _UNREADABLE:
            raise self._damaged(otherwise) from None

    def _damaged(self, how: str) -> Refused:
        return Refused(f"{self._path} is damaged: {how}. Use another copy or an earlier backup.")


def key_beside(backup: Path) -> Path:
    """Where the master key is written. Earlier releases put it in the backup."""
    return backup.with_name(f"{backup.name}.key")


def is_tree(name: str) -> bool:
    return bool(_TREES.fullmatch(name))


def _is_member_name(name: str) -> bool:
    return name in (DATABASE, KEY_FILE, CHOICE_FILE) or is_tree(name) or bool(_BLOBS.fullmatch(name))


def _copy_and_digest(source: IO[bytes], target: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := source.read(MIB):
        digest.update(chunk)
        target.write(chunk)
    return digest.hexdigest()
