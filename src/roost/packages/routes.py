"""The routes that skills and functions share. Only the reading of an upload differs."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar
from uuid import UUID

import fastapi
from fastapi import APIRouter, Request, Response

from roost.db.database import Tx
from roost.http.authentication import CallerDep, workspace_for
from roost.http.dependencies import ServicesDep, services_of
from roost.http.idempotency import Done, commit
from roost.http.paging import Paging, Search
from roost.http.responses import json, no_content
from roost.http.transfers import TAKES_BYTES, UploadTooLarge, receive, uploading
from roost.identity.callers import Caller
from roost.packages import catalog
from roost.packages.catalog import Contents, Kind
from roost.protocol.base import Page, new_id
from roost.protocol.packages import Package, PackagePatch, TooLarge
from roost.services import Services
from roost.settings import Settings
from roost.storage import file_trees

T = TypeVar("T")

# Reading a large bundle takes seconds, so it must not use a thread that runs need.
_READERS = ThreadPoolExecutor(2, thread_name_prefix="roost-bundle")


@dataclass(frozen=True, slots=True)
class Upload:
    received: Path
    scratch: Path  # an empty folder
    packed: Path  # where the archive that is stored is written

    async def read(self, reader: Callable[[Path, Path, Path], T]) -> T:
        return await asyncio.wrap_future(_READERS.submit(reader, self.received, self.scratch, self.packed))


@dataclass(frozen=True, slots=True)
class UploadRules:
    kind: Kind[Any]
    max_bytes: Callable[[Settings], int]
    examine: Callable[[Services, Upload], Awaitable[Contents]]


def add_routes(router: APIRouter, rules: UploadRules) -> None:
    """Adds the routes under /skills or /functions to a router whose prefix is /v1."""
    kind, noun = rules.kind, rules.kind.name
    reading, managing = f"{noun}.read", f"{noun}.manage"
    collection = f"/{noun}s"
    one = f"{collection}/{{{noun}_id}}"
    named_id: Any = Annotated[UUID, fastapi.Path(alias=f"{noun}_id")]
    page_of: Any = Page
    takes_bundle: dict[str, Any] = {"response_model": kind.version, "status_code": 201, **TAKES_BYTES}

    @router.get(collection, name=f"list_{noun}s", response_model=Page[Package])
    async def listed(
        request: Request, caller: CallerDep, services: ServicesDep, paging: Paging, search: Search = None
    ) -> Response:
        workspace_id = workspace_for(request, caller, reading)
        return json(
            await services.database.read(lambda tx: catalog.listed(tx, kind, workspace_id, search, paging))
        )

    @router.post(collection, name=f"create_{noun}", **takes_bundle)
    async def create(request: Request, caller: CallerDep) -> Response:
        """The body is a zip or a gzipped tar. The answer is version 1."""
        return await _publish(request, caller, rules, workspace_for(request, caller, managing), None)

    @router.get(one, name=f"get_{noun}", response_model=Package)
    async def get(package_id: named_id, caller: CallerDep, services: ServicesDep) -> Response:
        return json(
            await services.database.read(lambda tx: catalog.authorized(tx, caller, kind, package_id, reading))
        )

    @router.patch(one, name=f"update_{noun}", response_model=Package)
    async def update(
        package_id: named_id, caller: CallerDep, services: ServicesDep, body: PackagePatch
    ) -> Response:
        def work(tx: Tx) -> Package:
            catalog.authorized(tx, caller, kind, package_id, managing)
            return catalog.rename(tx, caller, kind, package_id, body.display_name)

        return json(await services.database.write(work))

    @router.delete(one, name=f"delete_{noun}", status_code=204)
    async def delete(package_id: named_id, caller: CallerDep, services: ServicesDep) -> Response:
        """409 while any version of an agent, even an old one, grants it."""

        def work(tx: Tx) -> None:
            catalog.delete(tx, caller, kind, catalog.authorized(tx, caller, kind, package_id, managing))

        await services.database.write(work)
        return no_content()

    @router.get(f"{one}/versions", name=f"list_{noun}_versions", response_model=page_of[kind.version])
    async def versions(
        package_id: named_id, caller: CallerDep, services: ServicesDep, paging: Paging
    ) -> Response:
        def work(tx: Tx) -> Page[Any]:
            catalog.authorized(tx, caller, kind, package_id, reading)
            return catalog.versions(tx, kind, package_id, paging)

        return json(await services.database.read(work))

    @router.post(f"{one}/versions", name=f"publish_{noun}_version", **takes_bundle)
    async def publish(
        package_id: named_id, request: Request, caller: CallerDep, services: ServicesDep
    ) -> Response:
        """The body is a zip or a gzipped tar. Existing sessions keep the version that they began with."""
        package = await services.database.read(
            lambda tx: catalog.authorized(tx, caller, kind, package_id, managing)
        )
        return await _publish(request, caller, rules, package.workspace_id, package_id)

    @router.get(f"{one}/versions/{{version}}", name=f"get_{noun}_version", response_model=kind.version)
    async def get_version(
        package_id: named_id, version: int, caller: CallerDep, services: ServicesDep
    ) -> Response:
        def work(tx: Tx) -> catalog.Stored[Any]:
            return catalog.version(
                tx, kind, catalog.authorized(tx, caller, kind, package_id, reading), version
            )

        return json((await services.database.read(work)).version)


async def _publish(
    request: Request, caller: Caller, rules: UploadRules, workspace_id: UUID, existing_id: UUID | None
) -> Response:
    services, package_id = services_of(request), existing_id or new_id()
    bundle = f"{catalog.folder(workspace_id, package_id)}/{new_id()}.tgz"
    async with uploading(request, workspace_id), AsyncExitStack() as stack:
        try:
            received = await stack.enter_async_context(receive(request, rules.max_bytes(services.settings)))
        except UploadTooLarge as too_large:
            raise TooLarge(str(too_large)) from None

        packed, scratch = (
            stack.enter_context(services.storage.staging.new()),
            services.storage.staging.unused_path(),
        )
        scratch.mkdir()
        stack.push_async_callback(asyncio.to_thread, file_trees.remove, scratch)
        contents = await rules.examine(services, Upload(received.path, scratch, packed.path))
        await services.blobs.keep(services.database, bundle, packed)

    def work(tx: Tx) -> Done:
        if existing_id is None:
            catalog.create(tx, rules.kind, workspace_id, package_id)
        return Done(catalog.publish(tx, caller, rules.kind, package_id, bundle, contents), 201)

    return await commit(request, caller, work)
