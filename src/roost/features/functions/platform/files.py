"""The platform package `files`."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import chain, islice
from uuid import UUID
from weakref import WeakValueDictionary

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform import edits
from roost.features.functions.platform.native import Arguments, NativePackage, in_file_thread
from roost.features.functions.platform.search import Search, search
from roost.features.volumes import paths
from roost.features.volumes.paths import CallQuota, VolumePath
from roost.settings import Settings
from roost.tools.documents import kinds
from roost.tools.documents.document import Unreadable
from roost.tools.documents.paging import Paging
from roost.tools.documents.reader import Documents
from roost.tools.documents.text import encode
from roost.tools.failure import Failure
from roost.tools.source import Output

MAX_LISTED = 500

_PATH = "Such as /volume/tmp/notes.txt."


class List(Arguments):
    """Lists the files in this session's volume, with their sizes."""

    path: str = Field("", description="A folder. Leave out to list everything.")
    recursive: bool = True
    offset: int = Field(0, ge=0, le=1_000_000, description="How many entries to skip.")


class Read(Arguments, Paging):
    """Reads text, an image, a PDF, an Office file, mail or a zip's listing. A long file comes in parts."""

    path: str = Field(description=_PATH)


class Write(Arguments):
    """Saves text as a file, in place of any file at that path. Makes the folders that it needs."""

    path: str = Field(description=_PATH)
    content: str
    encoding: str = Field("utf-8", max_length=40, description="Use utf-8-sig for a CSV to open in Excel.")


class Edit(Arguments):
    """Replaces some text in a text file. Read the file first."""

    path: str = Field(description=_PATH)
    old_text: str = Field(min_length=1, description="Exactly as in the file, and found there only once.")
    new_text: str
    replace_all: bool = Field(False, description="Replace old_text wherever it is found.")


class Delete(Arguments):
    """Deletes a file, or a folder with everything in it. This cannot be undone."""

    path: str = Field(description=_PATH)


def package(settings: Settings, documents: Documents) -> NativePackage:
    serial = _SerialTools(settings)
    return NativePackage(
        "files",
        "Lists, reads, writes, edits, searches and deletes the files in the Session Volume.",
        {
            "list": (List, serial.list),
            "read": (Read, partial(_read, documents)),
            "write": (Write, serial.write),
            "edit": (Edit, serial.edit),
            "search": (Search, partial(search, documents)),
            "delete": (Delete, serial.delete),
        },
    )


def _listing(call: Call, arguments: List) -> list[str]:
    roots = paths.starts(call.volume, arguments.path)
    found = chain.from_iterable(
        root.below(deep=arguments.recursive) if root.kind() == "dir" else [(root, root.area.stat(root.path))]
        for root in roots
    )
    lines: list[str] = []
    room = call.room - 100
    for location, entry in islice(found, arguments.offset, None):
        detail = {"file": f" ({entry.size:,} bytes)", "dir": "/", "symlink": " (symlink)"}[entry.kind]
        room -= len(line := f"{location}{detail}") + 1
        if lines and (room < 0 or len(lines) == MAX_LISTED):
            return [*lines, f"[For more, list again with offset={arguments.offset + len(lines)}.]"]
        lines.append(line)
    more = " more" if arguments.offset else ""
    return lines or [f"There are no{more} files in {' or '.join(map(str, roots))}."]


async def _read(documents: Documents, call: Call, arguments: Read) -> Output:
    location = await in_file_thread(lambda: paths.existing(call.volume, arguments.path))
    return await call.viewer(documents).show(str(location), await in_file_thread(location.read), arguments)


class _SerialTools:
    """The tools that run one at a time in each session."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._locks: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()

    async def list(self, call: Call, arguments: List) -> Output:
        return await self._locked(call, lambda: "\n".join(_listing(call, arguments)))

    async def write(self, call: Call, arguments: Write) -> Output:
        def work() -> str:
            location = paths.locate(call.volume, arguments.path)
            data = encode(arguments.content, arguments.encoding)
            self._save(call, location, data)
            return f"Wrote {len(data):,} bytes to {location}."

        return await self._locked(call, work)

    async def edit(self, call: Call, arguments: Edit) -> Output:
        def work() -> str:
            location = paths.existing(call.volume, arguments.path)
            if kinds.binary_kind(data := location.read()):
                raise Failure(f"{location} is an image or a document. Only a text file can be edited.")
            data, count = edits.replaced(
                data, arguments.old_text, arguments.new_text, everywhere=arguments.replace_all
            )
            self._save(call, location, data)
            return f"Changed {count:,} place{'s' * (count > 1)} in {location}."

        return await self._locked(call, work)

    async def delete(self, call: Call, arguments: Delete) -> Output:
        def work() -> str:
            location = paths.existing(call.volume, arguments.path)
            if not location.path:
                raise Failure(f"{location} itself cannot be deleted. Name a file or a folder in it.")
            location.area.delete(location.path)
            return f"Deleted {location}."

        return await self._locked(call, work)

    def _save(self, call: Call, location: VolumePath, data: bytes) -> None:
        CallQuota(self._settings, call.change).spend(
            len(data), files=location.area.new_entries(location.file())
        )
        with location.area.write(location.path) as file:
            file.write(data)

    async def _locked(self, call: Call, work: Callable[[], str]) -> Output:
        """Runs `work` under the session's lock.

        The calls of one reply run side by side, and neither of two edits of a file may be lost. The lock also
        keeps one session's walks of a large volume to one of the threads that all sessions share.
        """
        async with self._locks.setdefault(call.volume.session_id, asyncio.Lock()):
            try:
                return Output([await in_file_thread(work)])
            except Unreadable as why:
                raise Failure(f"Nothing was changed. {why}") from None
