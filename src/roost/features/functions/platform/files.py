"""The platform package `files`."""

import asyncio
from collections.abc import Callable
from itertools import chain, islice
from uuid import UUID
from weakref import WeakValueDictionary

from pydantic import Field

from roost.features.functions.package import Call
from roost.features.functions.platform import edits
from roost.features.functions.platform.native import Arguments, Native, on_disk
from roost.features.functions.platform.search import Search, search
from roost.features.volumes import paths
from roost.features.volumes.paths import CallQuota, VolumePath
from roost.settings import Settings
from roost.tools.documents import formats, reading
from roost.tools.documents.text import Unreadable, encode
from roost.tools.source import Failure, Output

MAX_LISTED = 500

_PATH = "Such as /volume/tmp/notes.txt."


class List(Arguments):
    """Lists the files in this session's volume, with their sizes."""

    path: str = Field("", description="A folder. Leave out to list everything.")
    recursive: bool = True
    offset: int = Field(0, ge=0, le=1_000_000, description="How many entries to skip.")


class Read(Arguments, reading.Paging):
    """Reads a file: text or CSV, an image, PDF, Word or Excel. A long file comes a page at a time."""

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


def package(settings: Settings) -> Native:
    in_turn = _InTurn(settings)
    return Native(
        "files",
        "Lists, reads, writes, edits, searches and deletes the files in the Session Volume.",
        {
            "list": (List, in_turn.list),
            "read": (Read, _read),
            "write": (Write, in_turn.write),
            "edit": (Edit, in_turn.edit),
            "search": (Search, search),
            "delete": (Delete, in_turn.delete),
        },
    )


def _listing(call: Call, asked: List) -> list[str]:
    tops = paths.starts(call.volume, asked.path)
    found = chain.from_iterable(
        top.below(deep=asked.recursive) if top.kind() == "dir" else [(top, top.area.stat(top.path))]
        for top in tops
    )
    lines: list[str] = []
    room = call.room - 100
    for place, entry in islice(found, asked.offset, None):
        detail = {"file": f" ({entry.size:,} bytes)", "dir": "/", "symlink": " (symlink)"}[entry.kind]
        room -= len(line := f"{place}{detail}") + 1
        if lines and (room < 0 or len(lines) == MAX_LISTED):
            return [*lines, f"[For more, list again with offset={asked.offset + len(lines)}.]"]
        lines.append(line)
    more = " more" if asked.offset else ""
    return lines or [f"There are no{more} files in {' or '.join(map(str, tops))}."]


async def _read(call: Call, asked: Read) -> Output:
    place = await on_disk(lambda: paths.existing(call.volume, asked.path))
    return await reading.show(str(place), await on_disk(place.read), asked, call.room, call.redactor)


class _InTurn:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._turns: WeakValueDictionary[UUID, asyncio.Lock] = WeakValueDictionary()

    async def list(self, call: Call, asked: List) -> Output:
        return await self._in_turn(call, lambda: "\n".join(_listing(call, asked)))

    async def write(self, call: Call, asked: Write) -> Output:
        def work() -> str:
            place, data = paths.locate(call.volume, asked.path), encode(asked.content, asked.encoding)
            self._save(call, place, data)
            return f"Wrote {len(data):,} bytes to {place}."

        return await self._in_turn(call, work)

    async def edit(self, call: Call, asked: Edit) -> Output:
        def work() -> str:
            place = paths.existing(call.volume, asked.path)
            if formats.kind(data := place.read()) != "text":
                raise Failure(f"{place} is an image or a document. Only a text file can be edited.")
            data, count = edits.replaced(data, asked.old_text, asked.new_text, everywhere=asked.replace_all)
            self._save(call, place, data)
            return f"Changed {count:,} place{'s' * (count > 1)} in {place}."

        return await self._in_turn(call, work)

    async def delete(self, call: Call, asked: Delete) -> Output:
        def work() -> str:
            place = paths.existing(call.volume, asked.path)
            if not place.path:
                raise Failure(f"{place} itself cannot be deleted. Name a file or a folder in it.")
            place.area.delete(place.path)
            return f"Deleted {place}."

        return await self._in_turn(call, work)

    def _save(self, call: Call, place: VolumePath, data: bytes) -> None:
        CallQuota(self._settings, call.change).spend(len(data), files=place.area.new_entries(place.file()))
        with place.area.write(place.path) as file:
            file.write(data)

    async def _in_turn(self, call: Call, work: Callable[[], str]) -> Output:
        """The calls of one reply run side by side, and two edits of a file must both last.

        One session's walks of a large volume also take only one of the threads that all sessions share.
        """
        async with self._turns.setdefault(call.volume.session_id, asyncio.Lock()):
            try:
                return Output([await on_disk(work)])
            except Unreadable as why:
                raise Failure(f"Nothing was changed. {why}") from None
