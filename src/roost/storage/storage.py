"""Where a server's files are: in its data directory, or in a bucket and on a mount that nodes share."""

import logging
import math
import time
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from roost.db.database import REPORT_SECS
from roost.db.faults import FilesFault
from roost.settings import Settings
from roost.storage.blob_folder import Folder
from roost.storage.blob_store import BlobStore
from roost.storage.staging import SharedStagingArea, StagingArea

logger = logging.getLogger(__name__)


class Storage:
    """Each part is opened on first use."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._report_at = math.inf  # until `serve`, the caller reports faults itself
        self._shared: list[SharedStagingArea] = []

    @cached_property
    def staging(self) -> StagingArea:
        return StagingArea(self._settings.data / "drafts")

    @cached_property
    def blobs(self) -> BlobStore:
        if self._settings.blob_url is None:
            return Folder(self._settings.data / "blobs", self.staging)
        if directory := self._settings.blob_dir:
            return Folder(directory, self._staging_on(directory))
        from roost.storage.blob_bucket import Bucket  # obstore is heavy, and only a bucket needs it

        return Bucket(self._settings.blob_url.get_secret_value(), self._report)

    @cached_property
    def volume_staging(self) -> StagingArea:
        return self._staging_on(self._settings.volume_dir) if self._settings.volume_dir else self.staging

    @property
    def volumes(self) -> Path:
        return (self._settings.volume_dir or self._settings.data / "volumes").resolve()

    def serve(self) -> None:
        """Call once the blobs and the volumes have been checked. From then on, their faults are logged."""
        self._report_at = 0
        for staging in (self.staging, *self._shared):
            staging.serve()
        if self._settings.blob_url is None:
            (self._settings.data / "blobs").mkdir(exist_ok=True)

    def clear_leftovers(self) -> None:
        for staging in (self.staging, *self._shared):
            staging.clear_leftovers()

    def close(self) -> None:
        for staging in self._shared:
            with suppress(OSError):  # another node will, in time
                staging.close()

    def _staging_on(self, mount: Path) -> StagingArea:
        self._shared.append(SharedStagingArea(mount, self._report))
        return self._shared[-1]

    def _report(self, location: object, fault: FilesFault) -> None:
        if time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + REPORT_SECS
            logger.error("%s: %s", location, fault)
