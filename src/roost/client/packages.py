"""Skills and functions, which are uploaded and versioned alike."""

import asyncio
import os
import tarfile
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Generic, Unpack

from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.find_by_name import find
from roost.client.sync_async import M, T, operation
from roost.client.transfers import Progress, Source, upload
from roost.protocol.config import Allowlist, Network, PlatformSource, WorkspaceSource
from roost.protocol.function_trials import Trial
from roost.protocol.packages import FunctionVersion, Package, PlatformPackages, SkillVersion
from roost.protocol.volume import DownloadLink


class _Packages(Resource[M], Generic[T, M]):
    _PACKED: tuple[str, ...] | None = None  # what a bundle takes from a folder, if not all of it

    def __init__(self, api: Endpoint[M], noun: str, version: type[T]) -> None:
        super().__init__(api / f"{noun}s")
        self._api, self._noun, self._version = api, noun, version

    def list(self, *, search: str | None = None, **paging: Unpack[Paging]) -> Pages[Package, M]:
        return self._at.pages(Package, {"search": search}, **paging)

    @operation
    async def get(self, package_id: Id) -> Package:
        return await (self._at / package_id).get(Package)

    @operation
    async def find(self, name: Id) -> Package:
        """The one with exactly this name or id. Raises `NotFound`, or `Conflict` if there are several."""
        return await find(self._at, Package, self._noun, name)

    @operation
    async def create(self, source: Source, *, on_progress: Progress | None = None) -> T:
        """Gives version 1. `source` is a zip, a gzipped tar, or a folder (packed without its dot files)."""
        return await self._upload(self._at, source, on_progress)

    @operation
    async def publish(self, package_id: Id, source: Source, *, on_progress: Progress | None = None) -> T:
        """Adds a version, from a `source` as for `create`."""
        return await self._upload(self._at / package_id / "versions", source, on_progress)

    @operation
    async def update(self, package_id: Id, *, display_name: str) -> Package:
        return await (self._at / package_id).patch(Package, {"display_name": display_name})

    @operation
    async def delete(self, package_id: Id) -> None:
        await (self._at / package_id).delete()

    def versions(self, package_id: Id, **paging: Unpack[Paging]) -> Pages[T, M]:
        return (self._at / package_id / "versions").pages(self._version, **paging)

    @operation
    async def version(self, package_id: Id, number: int) -> T:
        return await (self._at / package_id / "versions" / number).get(self._version)

    async def _upload(self, at: Endpoint[M], source: Source, on_progress: Progress | None) -> T:
        if not (isinstance(source, str | os.PathLike) and await asyncio.to_thread(Path(source).is_dir)):
            return await upload(at.slow, self._version, "POST", source, on_progress)
        with tempfile.TemporaryFile() as packed:
            await asyncio.to_thread(_pack, Path(source), self._PACKED, packed)
            return await upload(at.slow, self._version, "POST", packed, on_progress)


class Skills(_Packages[SkillVersion, M]):
    def __init__(self, api: Endpoint[M]) -> None:
        super().__init__(api, "skill", SkillVersion)

    @operation
    async def link(self, package_id: Id, number: int) -> DownloadLink:
        """To that version's files, as a gzipped tar."""
        return await (self._at / package_id / "versions" / number / "bundle").get(DownloadLink)


class Functions(_Packages[FunctionVersion, M]):
    _PACKED = ("subako-package.json", "module.wasm", "assets")

    def __init__(self, api: Endpoint[M]) -> None:
        super().__init__(api, "function", FunctionVersion)

    @operation
    async def platform(self) -> PlatformPackages:
        """The packages that come with Roost."""
        return await (self._at / "platform").get(PlatformPackages)

    @operation
    async def trial(
        self,
        *,
        source: PlatformSource | WorkspaceSource | Json,
        tool: str,
        arguments: Json | None = None,
        files: Mapping[str, str] | None = None,
        network: Network | Allowlist | Json | None = None,
        timeout_secs: int | None = None,
    ) -> Trial:
        """Calls one tool outside any session."""
        new = given(
            source=source,
            tool=tool,
            arguments=arguments,
            files=files,
            network=network,
            timeout_secs=timeout_secs,
        )
        return await (self._api / "function-trials").slow.once.post(Trial, new)


def _pack(folder: Path, only: tuple[str, ...] | None, packed: IO[bytes]) -> None:
    """A link is packed as a link, which the server refuses by name: it could lead to any file."""

    def shown(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        return None if entry.name.rpartition("/")[2].startswith(".") else entry

    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=6) as tar:
        for path in sorted(folder.iterdir()):
            if only is None or path.name in only:
                tar.add(path, path.name, filter=shown)
    packed.seek(0)
