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
from roost.storage.staging import Drafts, SharedDrafts

logger = logging.getLogger(__name__)


class Storage:
    """Nothing is touched until it is asked for."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._report_at = math.inf  # a command, or a start that fails, says it in its own words
        self._shared: list[SharedDrafts] = []

    @cached_property
    def drafts(self) -> Drafts:
        return Drafts(self._settings.data / "drafts")

    @cached_property
    def blobs(self) -> BlobStore:
        if self._settings.blob_url is None:
            return Folder(self._settings.data / "blobs", self.drafts)
        if directory := self._settings.blob_dir:
            return Folder(directory, self._drafts_on(directory))
        from roost.storage.blob_bucket import Bucket

        return Bucket(self._settings.blob_url.get_secret_value(), self._report)

    @cached_property
    def volume_drafts(self) -> Drafts:
        return self._drafts_on(self._settings.volume_dir) if self._settings.volume_dir else self.drafts

    @property
    def volumes(self) -> Path:
        return (self._settings.volume_dir or self._settings.data / "volumes").resolve()

    def serve(self) -> None:
        """Call once both places have been checked. From now on, one that fails is logged."""
        self._report_at = 0
        for drafts in (self.drafts, *self._shared):
            drafts.serve()
        if self._settings.blob_url is None:
            (self._settings.data / "blobs").mkdir(exist_ok=True)

    def clear_leftovers(self) -> None:
        for drafts in (self.drafts, *self._shared):
            drafts.clear_leftovers()

    def close(self) -> None:
        for drafts in self._shared:
            with suppress(OSError):  # another node will, in time
                drafts.close()

    def _drafts_on(self, mount: Path) -> Drafts:
        self._shared.append(SharedDrafts(mount, self._report))
        return self._shared[-1]

    def _report(self, place: object, fault: FilesFault) -> None:
        if time.monotonic() >= self._report_at:
            self._report_at = time.monotonic() + REPORT_SECS
            logger.error("%s: %s", place, fault)
