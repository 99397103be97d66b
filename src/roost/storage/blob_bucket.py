"""Blobs as the objects of an S3 bucket. obstore reads the AWS_* variables."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, BinaryIO

from obstore.exceptions import BaseError
from obstore.store import S3Store

from roost.db.faults import FilesFault, Report
from roost.settings import MIB
from roost.storage.blob_store import BlobStore, size_of
from roost.storage.staging import StagedFile

PART_BYTES = 8 * MIB
PARTS_AT_ONCE = 2
MAX_PARTS = 10_000  # S3's limit
TRIES = 5


class Bucket(BlobStore):
    def __init__(self, url: str, report: Report) -> None:
        self.name = url
        self._report = report
        # Such a value cannot go in a header, and obstore would panic.
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SESSION_TOKEN", "AWS_REGION", "AWS_DEFAULT_REGION"):
            if not re.fullmatch(r"[!-~]*", os.environ.get(name, "")):
                raise FilesFault(f"{name} holds a space or a character that is not ASCII.")
        for name in ("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"):
            if not re.fullmatch(r"(https?://[\w.:\[\]-]+(/[\w./-]*)?)?", os.environ.get(name, ""), re.ASCII):
                raise FilesFault(f"{name} must be a URL with no password, such as https://s3.example.com.")
        try:
            self._store = S3Store.from_url(
                url,
                retry_config={
                    "max_retries": TRIES - 1,
                    "retry_timeout": timedelta(seconds=30),
                    "backoff": {"init_backoff": timedelta(milliseconds=250)},
                },
            )
        except BaseError as error:
            raise FilesFault(_settings_problem(str(error))) from None

    def put(self, key: str, data: bytes) -> None:
        self.put_file(key, io.BytesIO(data))

    def put_file(self, key: str, file: BinaryIO) -> None:
        part = max(PART_BYTES, size_of(file) // MAX_PARTS + 1)
        with self._request():
            self._store.put(key, file, chunk_size=part, max_concurrency=PARTS_AT_ONCE)

    def take(self, key: str, staged: StagedFile) -> None:
        self.put_file(key, staged.file)

    def copy(self, source: str, key: str) -> None:
        with self._request(may_be_absent=True):
            self._store.copy(source, key)

    def read(self, key: str) -> bytes:
        with self._request(may_be_absent=True):
            return bytes(self._store.get(key).bytes())

    def read_part(self, key: str, start: int, end: int) -> memoryview:
        with self._request():
            return memoryview(self._store.get_range(key, start=start, end=end))

    def open(self, key: str) -> BinaryIO:
        if (size := self.size(key)) is None:
            raise FileNotFoundError(key)
        return io.BufferedReader(_Object(self, key, size))

    def size(self, key: str) -> int | None:
        try:
            with self._request(may_be_absent=True):
                return self._store.head(key)["size"]
        except FileNotFoundError:
            return None

    def sizes(self, folder: str) -> Iterator[tuple[str, int]]:
        with self._request():
            for page in self._store.list(folder):
                yield from ((each["path"], each["size"]) for each in page)

    def remove(self, key: str) -> None:
        with self._request():
            for page in self._store.list(key, chunk_size=1000):
                self._store.delete([each["path"] for each in page])
            self._store.delete(key)

    @contextmanager
    def _request(self, *, may_be_absent: bool = False) -> Iterator[None]:
        """Rewords obstore's errors. They quote S3, which can echo the key's id and session token."""
        try:
            yield
        except (BaseError, FileNotFoundError) as error:
            if may_be_absent and isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                raise FileNotFoundError from None
            fault = FilesFault(_cause(str(error)))
            self._report(self.name, fault)
            raise fault from None


class _Object(io.RawIOBase):
    """Read by ranges, so that a slow reader holds no connection and each request can be tried again."""

    def __init__(self, bucket: Bucket, key: str, size: int) -> None:
        self._bucket, self._key, self._size = bucket, key, size
        self._position = self._start = 0
        self._part = memoryview(b"")

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origin = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}[whence]
        self._position = origin + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        at = self._position
        if at >= self._size:
            return 0
        if not self._start <= at < self._start + len(self._part):
            self._part = memoryview(b"")
            self._part = self._bucket.read_part(self._key, at, min(at + PART_BYTES, self._size))
            self._start = at
        piece = self._part[at - self._start :][: len(buffer)]
        buffer[: len(piece)] = piece
        self._position += len(piece)
        return len(piece)

    def close(self) -> None:
        self._part = memoryview(b"")
        super().close()


def _cause(message: str) -> str:
    if code := re.search(r"<Code>(\w{1,60})</Code>", message):
        return f"The file store answered {code[1]}."
    if status := re.search(r"status code: (\d{3})", message):
        return f"The file store answered with status {status[1]}."
    for sign, cause in {
        "BadScheme": "The file store's address is plain HTTP, which needs AWS_ALLOW_HTTP=true.",
        "redirect": "The bucket is in another region. Name it in AWS_REGION.",
        "/latest/api/token": "No credentials for the file store were found. Set AWS_ACCESS_KEY_ID.",
        "InvalidCertificate": "The file store's certificate is not trusted.",
    }.items():
        if sign in message:
            return cause
    return "The file store cannot be reached."


def _settings_problem(message: str) -> str:
    if "Missing" in message:
        return "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY must be set together."
    return "One of the AWS_* variables has a value that cannot be used."
