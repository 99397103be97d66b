"""Copying files between a sandbox's /workspace and the session's volume or attachments."""

import asyncio
import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from pydantic import BaseModel, Field

from roost.features.volumes.area import Area
from roost.features.volumes.copying import copy_to_area, copy_to_volume, open_in_area, open_in_volume
from roost.features.volumes.volumes import Volumes
from roost.protocol.attachments import MAX_PER_MESSAGE
from roost.protocol.base import JsonObject
from roost.protocol.config import Config
from roost.protocol.text import check_length
from roost.sessions.attachments import AttachmentTools
from roost.settings import Settings
from roost.storage import file_trees
from roost.storage.blob_store import size_of
from roost.storage.staging import StagedFile, StagingArea
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Offer, Output, offer_of

WORKSPACE = "/workspace"
_TARGET = "The copy's path, or a folder's path that ends with /."


class CopyAttachment(BaseModel):
    """Copy an attached file into the sandbox. Replaces a file there."""

    attachment_id: str = Field(description="The attachment's id, or else its name.")
    to: str = Field(f"{WORKSPACE}/", description=_TARGET)


class Attach(BaseModel):
    """Give the person files from the sandbox, with your reply. Pack a folder into one file first."""

    paths: list[str] = Field(min_length=1, max_length=MAX_PER_MESSAGE, description="As in /workspace/a.csv")


class CopyFromVolume(BaseModel):
    """Copy a file from the volume into the sandbox. Replaces a file there."""

    path: str = Field(description="As in /volume/tmp/a.csv")
    to: str = Field(f"{WORKSPACE}/", description=_TARGET)


class CopyToVolume(BaseModel):
    """Copy a file from the sandbox to the volume, for your other tools. Replaces a file there."""

    path: str = Field(description="As in /workspace/a.csv")
    to: str = Field("/volume/tmp/", description=_TARGET)


_TOOLS: dict[str, type[CopyAttachment | Attach | CopyFromVolume | CopyToVolume]] = {
    "copy_attachment": CopyAttachment,
    "attach": Attach,
    "copy_from_volume": CopyFromVolume,
    "copy_to_volume": CopyToVolume,
}


class _Workspace(Area):
    """A sandbox's /workspace. As in a volume, no symlink is followed. The sandbox's user owns new files."""

    @property
    def mount(self) -> str:
        return WORKSPACE

    def open_file(self, path: str) -> tuple[str, BinaryIO]:
        """Opens a path as a model wrote it, and returns its full path too."""
        return open_in_area(self, _relative(path))

    def install(self, path: str, staged: StagedFile) -> None:
        os.fchown(staged.file.fileno(), *self._owner())
        super().install(path, staged)

    def _enter(self, names: Sequence[str], *, create: bool) -> int:
        folder = file_trees.enter(self.root, ())
        for name in names:
            parent = folder
            try:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=parent)
                        os.chown(name, *self._owner(), dir_fd=parent, follow_symlinks=False)
                folder = os.open(name, file_trees.FOLDER, dir_fd=parent)
            finally:
                os.close(parent)
        return folder

    def _owner(self) -> tuple[int, int]:
        status = self.root.stat()
        return status.st_uid, status.st_gid


@dataclass(frozen=True, slots=True)
class Copier:
    settings: Settings
    staging: StagingArea
    volumes: Volumes
    attachments: AttachmentTools | None

    def offers(self, config: Config) -> list[Offer]:
        has_attachments = self.attachments is not None and config.attachments.type == "enabled"
        names = ["copy_attachment", "attach"] if has_attachments else []
        names += ["copy_from_volume", "copy_to_volume"] if config.functions else []
        return [offer_of(name, _TOOLS[name]) for name in names]

    async def call(
        self, scope: CallScope, grant_name: str, directory: Path, tool: str, arguments: JsonObject
    ) -> Output:
        """`directory` is where the server has the sandbox's /workspace."""
        workspace = _Workspace("tmp", directory, self.staging)
        try:
            match _TOOLS[tool].model_validate(arguments):
                case Attach(paths=paths) if self.attachments:
                    return await self.attachments.attach(scope, paths, workspace.open_file)
                case CopyAttachment(attachment_id=id_or_name, to=to) if self.attachments:
                    name, source = await self.attachments.open(scope, id_or_name)
                    with source:
                        return await self._copy_in(workspace, source, name, to)
                case CopyFromVolume(path=path, to=to):
                    volume = self.volumes.of(scope.session_id, scope.config)
                    _, source = await asyncio.to_thread(open_in_volume, volume, path)
                    with source:
                        return await self._copy_in(workspace, source, _name(path), to)
                case CopyToVolume(path=path, to=to):
                    _, source = await asyncio.to_thread(workspace.open_file, path)
                    with source:
                        return await copy_to_volume(
                            self.volumes, scope, source, _name(path), to, grant=grant_name, tool=tool
                        )
                case _:  # the call was made before attachments were removed from the server
                    raise Failure("This server has no attachments.")
        except PermissionError:
            raise Failure(
                "The permissions of that file or folder forbid it. Change them with chmod."
            ) from None

    async def _copy_in(self, workspace: _Workspace, source: BinaryIO, name: str, to: str) -> Output:
        path = _relative(to)
        if not path or to.endswith("/"):
            path = posixpath.join(path, name)
        size, used = size_of(source), await asyncio.to_thread(workspace.measure)
        left = max(self.settings.max_sandbox_disk_bytes - used.bytes, 0)
        if size > (room := min(left, self.settings.max_sandbox_file_bytes)):
            raise Failure(f"The sandbox has room for a file of {room:,} bytes, and this is {size:,}.")
        return await copy_to_area(workspace, path, source, size)


def _relative(path: str) -> str:
    """Makes a path that a model wrote relative to /workspace."""
    check_length(path, "A path")
    match posixpath.normpath(posixpath.join(WORKSPACE, path)).split("/", 2):
        case ["", "workspace", *rest]:
            return "".join(rest)
    raise Failure(f"A path in the sandbox must be under {WORKSPACE}.")


def _name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path))
