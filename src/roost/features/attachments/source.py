"""The tools with which an agent reads a session's attachments, and attaches files of its own."""

import asyncio
import posixpath
from collections.abc import Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO
from uuid import UUID

from pydantic import BaseModel, Field

from roost.db.database import Tx
from roost.engine import changes
from roost.engine.tools import Tool
from roost.features.attachments import records
from roost.features.attachments.attachments import Attachments
from roost.features.volumes.area import Contents
from roost.features.volumes.copying import copy_to_volume, open_in_volume
from roost.features.volumes.volumes import Volumes
from roost.log.append import Log
from roost.protocol.attachments import MAX_PER_MESSAGE, fitted_name
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.errors import RoostError
from roost.protocol.messages import Attachment
from roost.protocol.text import check_length
from roost.sessions.attachments import AttachmentTools, OpenFile
from roost.settings import Settings
from roost.storage.blob_store import size_of
from roost.storage.reservations import reserved
from roost.storage.staging import StagingArea, copy_bytes
from roost.tools.documents import showing
from roost.tools.documents.paging import Paging
from roost.tools.documents.reader import Documents
from roost.tools.documents.showing import Viewer
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Catalog, Output, Scope, Source, offer_of

LISTED_AT_ONCE = 50

_GRANT = PolicyGrant(name="attachments", default_policy="allow")


class List(BaseModel):
    """List the files that are attached to this conversation, newest first."""

    skip: int = Field(0, ge=0, le=2**31, description="How many of the newest to leave out.")


class _OfOne(BaseModel):
    attachment_id: str = Field(description="The attachment's id, or else its name.")


class Read(Paging, _OfOne):
    """Read an attached file: text, an image, a PDF, an Office file, mail or a zip's listing."""


class Copy(_OfOne):
    """Copy an attached file to the volume, where your other tools can work on it. Replaces a file there."""

    path: str = Field("/volume/tmp/", description="The copy's path, or a folder's path that ends with /.")


class Attach(BaseModel):
    """Give the person files from the volume, with your reply. Later changes to a file do not reach them."""

    paths: list[str] = Field(min_length=1, max_length=MAX_PER_MESSAGE, description="As in /volume/tmp/a.csv")


Arguments = List | Read | Copy | Attach
_TOOLS: dict[str, type[Arguments]] = {"list": List, "read": Read, "copy": Copy, "attach": Attach}


@dataclass(frozen=True)
class AttachmentsSource(Source[PolicyGrant], AttachmentTools):
    settings: Settings
    log: Log
    staging: StagingArea
    attachments: Attachments
    volumes: Volumes
    documents: Documents
    kind = "builtin"

    def grants(self, config: Config) -> Sequence[PolicyGrant]:
        return [_GRANT] if config.attachments.type == "enabled" else []

    def check(self, grant: PolicyGrant) -> None:
        return

    async def list(self, scope: Scope, grant: PolicyGrant) -> Catalog:
        names = _TOOLS if scope.config.functions else ("list", "read")
        return Catalog(tuple(offer_of(name, _TOOLS[name]) for name in names))

    async def call(self, scope: CallScope, grant: PolicyGrant, tool: Tool, arguments: JsonObject) -> Output:
        try:
            match _TOOLS[tool.tool].model_validate(arguments):
                case List(skip=skip):
                    return await self._list(scope, skip)
                case Read() as asked:
                    return await self._read(scope, asked)
                case Copy(attachment_id=id_or_name, path=to):
                    name, source = await self.open(scope, id_or_name)
                    with source:
                        return await copy_to_volume(
                            self.volumes, scope, source, name, to, grant=_GRANT.name, tool="copy"
                        )
                case Attach(paths=paths):
                    volume = self.volumes.of(scope.session_id, scope.config)
                    return await self.attach(scope, paths, partial(open_in_volume, volume))
        except RoostError as error:
            raise Failure(str(error)) from None

    async def _list(self, scope: Scope, skip: int) -> Output:
        found = await self.attachments.database.read(
            lambda tx: records.newest(tx, scope.session_id, skip, LISTED_AT_ONCE + 1)
        )
        lines = [f"{_line(file)}, from {'you' if by == 'agent' else 'the person'}" for file, by in found]
        if len(lines) > LISTED_AT_ONCE:
            lines[-1] = f"[There are older ones. List again with skip={skip + LISTED_AT_ONCE}.]"
        return Output(lines or [f"There are no {'more ' if skip else ''}attachments."])

    async def _read(self, scope: Scope, asked: Read) -> Output:
        file = await self._find(scope, asked.attachment_id)
        showing.check_size(file.name, file.bytes)
        data = await self.attachments.read(scope.session_id, file)
        viewer = Viewer.of(self.documents, scope, self.settings.max_tool_result_chars)
        return await viewer.show(file.name, data, asked)

    async def open(self, scope: CallScope, id_or_name: str) -> tuple[str, BinaryIO]:
        file = await self._find(scope, id_or_name)
        return file.name, await self.attachments.open(scope.session_id, file)

    async def attach(self, scope: CallScope, paths: Sequence[str], open_file: OpenFile) -> Output:
        session_id = scope.session_id
        files: list[Attachment] = []

        def attach(tx: Tx) -> None:
            for file in files:
                self._require_room(tx, session_id, [file.bytes])
                records.add(tx, session_id, file, "agent", None)
            self.log.append(tx, session_id, lambda state: changes.attach(state, scope.call_id, files))

        async with AsyncExitStack() as kept:
            for path in dict.fromkeys(paths):
                full_path, source = await asyncio.to_thread(open_file, path)
                files.append(await self._snapshot(scope, full_path, source, files, kept))
            await self.log.write(session_id, attach, concurrent=False)
        return Output(["Attached to your reply:", *map(_line, files)])

    def _require_room(self, tx: Tx, session_id: UUID, sizes: Sequence[int]) -> None:
        quota = self.settings.max_attachment_bytes
        room = records.room(tx, session_id, quota) - reserved(tx, session_id, "attachments")
        if Contents(sum(sizes), len(sizes)).cost > room:
            raise records.no_room(quota)

    async def _snapshot(
        self, scope: Scope, path: str, source: BinaryIO, earlier: Sequence[Attachment], kept: AsyncExitStack
    ) -> Attachment:
        """Stores a copy of `source`, which is removed when `kept` closes unless it was recorded."""
        with source, self.staging.new() as staged:
            size, limit = size_of(source), self.settings.max_upload_bytes
            if size > limit:
                raise Failure(f"{path} is too large to attach: {size:,} bytes, and the limit is {limit:,}.")
            sizes = [*(file.bytes for file in earlier), size]
            await self.attachments.database.read(lambda tx: self._require_room(tx, scope.session_id, sizes))
            await copy_bytes(source, staged.file, size)
            name = fitted_name(posixpath.basename(path))
            return await kept.enter_async_context(self.attachments.storing(scope.session_id, name, staged))

    async def _find(self, scope: Scope, id_or_name: str) -> Attachment:
        database = self.attachments.database
        check_length(id_or_name, "An attachment's id or name")
        try:
            attachment_id = UUID(id_or_name.strip())
        except ValueError:
            name = fitted_name(id_or_name)
            return await database.read(lambda tx: records.newest_named(tx, scope.session_id, name))
        return await database.read(lambda tx: records.get(tx, scope.session_id, attachment_id))


def _line(file: Attachment) -> str:
    return f"{file.name} ({file.media_type}, {file.bytes} bytes), attachment id {file.id}"
