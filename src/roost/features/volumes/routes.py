"""The Session Volume."""

import io
import os
from collections.abc import Iterator
from typing import Annotated, Literal
from uuid import UUID

from fastapi import Query, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from roost.db.database import Tx
from roost.features.volumes.area import split
from roost.features.volumes.volumes import Volume, Volumes
from roost.http import download_links, responses
from roost.http.dependencies import ServicesDep
from roost.http.idempotency import KEY_HEADER, Done, commit, was_answered
from roost.http.responses import encode, json, no_content
from roost.http.session_access import ReadingFiles, WritingFiles
from roost.http.transfers import GIVES_BYTES, TAKES_BYTES, Download, Streamed, receive, replay, uploading
from roost.protocol.volume import (
    MAX_ENTRIES,
    MAX_PAGE_BYTES,
    AreaName,
    DownloadLink,
    VolumeEntry,
    VolumeFile,
    VolumeListing,
    VolumeStatus,
)
from roost.services import Services
from roost.sessions import queries
from roost.storage.file_threads import on_file_thread
from roost.storage.reservations import Reservation


class _AnyPath(PathConvertor):
    regex = "(?s:.*)"  # Starlette's own stops at a line feed, and would take "a\n" for "a"


register_url_convertor("any_path", _AnyPath())
_FILE = "/volume/{area}/{path:any_path}"

router = responses.router("/v1/sessions/{session_id}", "Volume")


async def _volume(services: Services, session_id: UUID) -> Volume:
    return services[Volumes].of(
        session_id, await services.database.read(lambda tx: queries.config(tx, session_id))
    )


@router.get("/volume", response_model=VolumeStatus)
async def get_volume(access: ReadingFiles, services: ServicesDep) -> Response:
    """Its areas, its limits, and how much it holds. 404 if the agent is granted no function."""
    volume = await _volume(services, access.session_id)
    size = await services[Volumes].size(access.session_id)
    status = VolumeStatus(
        areas=[area.name for area in volume.areas],
        bytes=size.bytes,
        used_bytes=size.at_most,
        quota_bytes=services.settings.max_volume_bytes,
        max_upload_bytes=services.settings.max_upload_bytes,
        tmp_idle_secs=services.settings.volume_tmp_idle_secs,
    )
    return json(status)


@router.delete("/volume", status_code=204)
async def delete_volume(access: WritingFiles, services: ServicesDep) -> Response:
    """Empties both areas."""
    volume = await _volume(services, access.session_id)
    async with services[Volumes].changing(
        volume, then=lambda tx: access.audit(tx, "volume_deleted"), needs_room=False
    ):
        await services[Volumes].empty(access.session_id)
    return no_content()


@router.get("/volume/{area}", response_model=VolumeListing)
async def list_volume(
    access: ReadingFiles,
    services: ServicesDep,
    area: AreaName,
    prefix: str = "",
    depth: Literal["all", "children"] = "all",
    after: str = "",
    limit: Annotated[int, Query(ge=1, le=MAX_ENTRIES)] = MAX_ENTRIES,
) -> Response:
    """What is in the folder `prefix`: depth first, siblings by name. Paths are relative to the area."""
    listed = (await _volume(services, access.session_id)).area(area)
    entries = listed.entries(prefix.removesuffix("/"), deep=depth == "all", after=after)
    async with services[Volumes].walking(access.session_id):
        page = await on_file_thread(_page, entries, limit)
    return Streamed(access.session_id, io.BytesIO(page), {"Content-Type": "application/json"})


def _page(entries: Iterator[VolumeEntry], limit: int) -> bytes:
    taken: list[VolumeEntry] = []
    size = 0
    for entry in entries:
        size += len(encode(entry)) + 1
        if len(taken) == limit or size > MAX_PAGE_BYTES:
            return encode(VolumeListing(entries=taken, next_cursor=taken[-1].path, truncated=True))
        taken.append(entry)
    return encode(VolumeListing(entries=taken, next_cursor=None, truncated=False))


@router.get(_FILE, **GIVES_BYTES)
async def download_volume_file(
    access: ReadingFiles, services: ServicesDep, area: AreaName, path: str
) -> Response:
    source = (await _volume(services, access.session_id)).area(area)
    return Download(access.session_id, await on_file_thread(source.open, path), path.rpartition("/")[2])


@router.get("/volume-links/{area}/{path:any_path}", response_model=DownloadLink)
async def get_volume_link(
    request: Request, access: ReadingFiles, services: ServicesDep, area: AreaName, path: str
) -> Response:
    """A URL that downloads the file for a few minutes, with no bearer token."""
    source = (await _volume(services, access.session_id)).area(area)
    with await on_file_thread(source.open, path) as file:
        size = file.seek(0, os.SEEK_END)
    return json(
        download_links.link(
            request, download_links.InVolume(session_id=access.session_id, area=area, path=path), size
        )
    )


@router.put(_FILE, response_model=VolumeFile, **TAKES_BYTES)
async def upload_volume_file(
    request: Request, access: WritingFiles, services: ServicesDep, area: AreaName, path: str
) -> Response:
    """Makes missing folders, and replaces a file only once the new one is whole. 403 at the quota."""
    volume = await _volume(services, access.session_id)
    target = volume.area(area)
    split(path)
    caller, session_id, max_bytes = access.caller, access.session_id, services.settings.max_upload_bytes
    async with uploading(request, session_id):
        if await was_answered(request, caller):
            return await replay(request, caller, max_bytes)
        quota = await services[Volumes].quota_for(session_id, target, path)
        async with (
            Reservation(services.database, quota).held() as reservation,
            receive(request, max_bytes, reservation, target.staging) as staged,
        ):
            stored = VolumeFile(path=path, bytes=staged.size)

            def record(tx: Tx) -> None:
                reservation.release(tx)
                access.audit(tx, "volume_file_written", area=area, bytes=stored.bytes)

            # Another node may have answered the same key meanwhile.
            if not await was_answered(request, caller):
                async with services[Volumes].changing(volume, then=record, needs_room=False) as change:
                    entries = await on_file_thread(target.new_entries, path)
                    await on_file_thread(target.install, path, staged)
                    change.count(stored.bytes, entries)
        if KEY_HEADER not in request.headers:
            return json(stored)
        return await commit(request, caller, lambda tx: Done(stored), session_id=session_id)


@router.delete(_FILE, status_code=204)
async def delete_volume_file(
    access: WritingFiles, services: ServicesDep, area: AreaName, path: str
) -> Response:
    """A folder is deleted with all that is in it."""
    volume = await _volume(services, access.session_id)
    target = volume.area(area)
    async with services[Volumes].changing(
        volume, then=lambda tx: access.audit(tx, "volume_file_deleted", area=area), needs_room=False
    ):
        await on_file_thread(target.delete, path)
    return no_content()
