"""The Session Volume: the files that a session's functions and its people share."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from roost.protocol.base import Wire

AreaName = Literal["tmp", "data"]

MAX_ENTRIES = 10_000
MAX_PAGE_BYTES = 5_000_000
MAX_PATH_BYTES = 4096
MAX_NAME_BYTES = 255
MAX_DEPTH = 64  # of folders inside folders
# What a file or a folder counts for against a quota, besides its bytes. ext4 has one inode for each
# 16 KiB, so a disk that has room for a quota's bytes has the inodes too.
ENTRY_BYTES = 16 * 1024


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
    used_bytes: int = Field(description="What counts against the quota: `bytes`, and 16 KiB for each entry")
    quota_bytes: int
    max_upload_bytes: int
    tmp_idle_secs: float


class DownloadLink(Wire):
    url: str
    bytes: int
    expires_at: datetime
