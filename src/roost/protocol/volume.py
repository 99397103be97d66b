"""The Session Volume: the files that a session's functions and its people share."""

from datetime import datetime
from typing import Literal

from roost.protocol.base import Wire

AreaName = Literal["tmp", "data"]

MAX_ENTRIES = 10_000
MAX_PAGE_BYTES = 5_000_000
MAX_PATH_BYTES = 4096
MAX_NAME_BYTES = 255


class VolumeEntry(Wire):
    path: str
    kind: Literal["file", "dir", "symlink"]
    size: int
    modified: datetime


class VolumeListing(Wire):
    entries: list[VolumeEntry]
    next_cursor: str | None
    truncated: bool


class VolumeFile(Wire):
    path: str
    bytes: int


class VolumeStatus(Wire):
    areas: list[AreaName]
    bytes: int
    quota_bytes: int
    max_upload_bytes: int
    tmp_idle_secs: float


class DownloadLink(Wire):
    url: str
    bytes: int
    expires_at: datetime
