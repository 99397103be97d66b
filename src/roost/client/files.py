"""Where a session keeps files: its attachments, its volume and its sandboxes."""

import os
from collections.abc import AsyncGenerator, Sequence
from functools import reduce
from operator import truediv
from pathlib import Path
from typing import Literal

from roost.client.endpoint import Endpoint, Id, Resource
from roost.client.errors import InvalidRequest
from roost.client.feeds import Pages
from roost.client.sync_async import M, operation
from roost.client.transfers import Download, Progress, Source, upload
from roost.protocol.attachments import Upload
from roost.protocol.sandboxes import Sandbox, SandboxList
from roost.protocol.volume import AreaName, DownloadLink, VolumeEntry, VolumeFile, VolumeListing, VolumeStatus

VOLUME_PAGE = 1000


class Attachments(Resource[M]):
    @operation
    async def upload(
        self, source: Source, *, name: str | None = None, on_progress: Progress | None = None
    ) -> Upload:
        """For one message's `files`. Bytes and open files need a `name`, whose extension gives the type."""
        if name is None:
            if not isinstance(source, str | os.PathLike):
                raise TypeError('Give the file a name, such as name="sales.csv".')
            name = Path(source).name
        return await upload(self._at / "uploads", Upload, "POST", source, on_progress, {"name": name})

    def download(self, attachment_id: Id) -> Download[M]:
        return Download(self._at / "attachments" / attachment_id)

    @operation
    async def link(self, attachment_id: Id) -> DownloadLink:
        """A URL that needs no credential, for a few minutes."""
        return await (self._at / "attachments" / attachment_id / "link").get(DownloadLink)


class Volume(Resource[M]):
    @operation
    async def info(self) -> VolumeStatus:
        return await (self._at / "volume").get(VolumeStatus)

    def list(
        self, area: AreaName, prefix: str = "", *, depth: Literal["all", "children"] = "all"
    ) -> Pages[VolumeEntry, M]:
        """What is in the folder `prefix`, depth first."""

        async def batches() -> AsyncGenerator[Sequence[VolumeEntry]]:
            after: str | None = ""
            while after is not None:
                at = self._at / "volume" / area
                page = await at.get(VolumeListing, prefix=prefix, depth=depth, after=after, limit=VOLUME_PAGE)
                yield page.entries
                after = page.next_cursor

        return Pages(self._mode, batches)

    @operation
    async def upload(
        self, area: AreaName, path: str, source: Source, *, on_progress: Progress | None = None
    ) -> VolumeFile:
        return await upload(self._file("volume", area, path), VolumeFile, "PUT", source, on_progress)

    def download(self, area: AreaName, path: str) -> Download[M]:
        return Download(self._file("volume", area, path))

    @operation
    async def link(self, area: AreaName, path: str) -> DownloadLink:
        """A URL that needs no credential, for a few minutes."""
        return await self._file("volume-links", area, path).get(DownloadLink)

    @operation
    async def delete(self, area: AreaName, path: str) -> None:
        """A file, or a folder with all that is in it."""
        await self._file("volume", area, path).delete()

    @operation
    async def clear(self) -> None:
        """Empties both areas."""
        await (self._at / "volume").delete()

    def _file(self, route: str, area: AreaName, path: str) -> Endpoint[M]:
        if {"", ".", ".."} & set(names := path.split("/")):
            raise InvalidRequest(f'{path!r} must be relative to its area, with no empty name, "." or "..".')
        return reduce(truediv, names, self._at / route / area)


class Sandboxes(Resource[M]):
    def list(self) -> Pages[Sandbox, M]:
        async def batches() -> AsyncGenerator[Sequence[Sandbox]]:
            yield (await self._at.get(SandboxList)).items

        return Pages(self._mode, batches)

    @operation
    async def suspend(self, name: str) -> None:
        await (self._at / name / "suspend").slow.post(object)

    @operation
    async def retire(self, name: str) -> None:
        await (self._at / name / "retire").slow.post(object)

    @operation
    async def link(self, name: str) -> DownloadLink:
        """To the latest archive of its /workspace."""
        return await (self._at / name / "archive").get(DownloadLink)

    @operation
    async def delete_archive(self, name: str) -> None:
        await (self._at / name / "archive").delete()
