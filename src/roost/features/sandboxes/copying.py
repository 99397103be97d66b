"""Carrying files between a sandbox's /workspace and the session's volume or attachments."""

import asyncio
import os
import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO

import orjson
from pydantic import BaseModel, Field

from roost.features.attachments.source import AttachmentsSource, in_volume
from roost.features.volumes.area import Area
from roost.protocol.attachments import MAX_PER_MESSAGE
from roost.protocol.base import JsonObject
from roost.protocol.config import Config
from roost.protocol.text import check_length
from roost.storage import file_trees
from roost.storage.blob_store import size_of
from roost.storage.staging import Draft, pour
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Offer, Output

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


def offers(config: Config) -> list[Offer]:
    names = ["copy_attachment", "attach"] if config.attachments.type == "enabled" else []
    names += ["copy_from_volume", "copy_to_volume"] if config.functions else []
    return [_offer(name) for name in names]


class _Workspace(Area):
    """Walked as warily as a volume. What is put there comes to belong to the sandbox's user."""

    @property
    def mount(self) -> str:
        return WORKSPACE

    def install(self, path: str, draft: Draft) -> None:
        os.fchown(draft.file.fileno(), *self._owner())
        super().install(path, draft)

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
    attachments: AttachmentsSource
    scope: CallScope
    grant_name: str
    workspace: Path

    async def call(self, tool: str, arguments: JsonObject) -> Output:
        try:
            match _TOOLS[tool].model_validate(arguments):
                case Attach(paths=paths):
                    return await self.attachments.attach(self.scope, paths, self._locate)
                case CopyAttachment(attachment_id=id_or_name, to=to):
                    file = await self.attachments.find(self.scope, id_or_name)
                    with await self.attachments.attachments.open(self.scope.session_id, file) as source:
                        return await self._copy_in(source, file.name, to)
                case CopyFromVolume(path=path, to=to):
                    volume = self.attachments.volumes.of(self.scope.session_id, self.scope.config)
                    with await _open(*await asyncio.to_thread(in_volume, volume, path)) as source:
                        return await self._copy_in(source, _name(path), to)
                case CopyToVolume(path=path, to=to):
                    with await _open(*self._locate(path)) as source:
                        return await self.attachments.copy_to_volume(
                            self.scope, source, _name(path), to, grant=self.grant_name, tool=tool
                        )
        except PermissionError:
            raise Failure(
                "The permissions of that file or folder forbid it. Change them with chmod."
            ) from None

    async def _copy_in(self, source: BinaryIO, name: str, to: str) -> Output:
        area, path = self._locate(to)
        if not path or to.endswith("/"):
            path = posixpath.join(path, name)
        settings, size = self.attachments.settings, size_of(source)
        left = max(settings.max_sandbox_disk_bytes - (await asyncio.to_thread(area.measure)).bytes, 0)
        if size > (room := min(left, settings.max_sandbox_file_bytes)):
            raise Failure(f"The sandbox has room for a file of {room:,} bytes, and this is {size:,}.")
        with area.drafts.new() as draft:
            await pour(source, draft.file, size)
            await asyncio.to_thread(area.install, path, draft)
            return Output([f"Copied to {WORKSPACE}/{path} ({draft.size} bytes)."])

    def _locate(self, path: str) -> tuple[Area, str]:
        check_length(path, "A path")
        match posixpath.normpath(posixpath.join(WORKSPACE, path)).split("/", 2):
            case ["", "workspace", *rest]:
                return _Workspace("tmp", self.workspace, self.attachments.drafts), "".join(rest)
        raise Failure(f"A path in the sandbox must be under {WORKSPACE}.")


async def _open(area: Area, path: str) -> BinaryIO:
    if not path:
        raise Failure(f"{area.mount} is a folder, not a file.")
    return await asyncio.to_thread(area.open, path)


def _name(path: str) -> str:
    return posixpath.basename(posixpath.normpath(path))


@cache
def _offer(name: str) -> Offer:
    schema = _TOOLS[name].model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    return Offer(name, schema.pop("description"), orjson.dumps(schema))
