"""The parts of the server that routes call."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from fastapi import Depends, Request

if TYPE_CHECKING:
    from roost.runtime.cluster.errands import Errands
    from roost.runtime.live import Live
    from roost.runtime.readiness import Readiness
    from roost.security.guard import Guard
    from roost.security.keys import MasterKey
    from roost.sessions.apps import Apps
    from roost.sessions.deleting import Deleting
    from roost.sessions.forks import Forks
    from roost.sessions.providers import Providers
    from roost.sessions.replays import Replays
    from roost.sessions.service import Sessions
    from roost.sessions.uploads import Uploads
    from roost.settings import Settings
    from roost.store.blobs import Blobs
    from roost.store.database import Database
    from roost.store.drafts import Drafts
    from roost.telemetry.metrics import Metrics
    from roost.tools.broker import Broker
    from roost.tools.functions.source import Functions
    from roost.tools.mcp.source import Mcp
    from roost.tools.sandbox.service import Sandboxes
    from roost.workspace.key_use import KeyUse
    from roost.workspace.oauth.refresher import Refresher
    from roost.workspace.packages.shelf import Shelf
    from roost.workspace.volumes import Volumes


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    master_key: MasterKey
    guard: Guard
    providers: Providers
    broker: Broker
    blobs: Blobs
    drafts: Drafts
    volumes: Volumes
    sandboxes: Sandboxes
    errands: Errands | None  # in a cluster
    shelf: Shelf
    functions: Functions
    mcp: Mcp
    uploads: Uploads
    sessions: Sessions
    deleting: Deleting
    forks: Forks
    replays: Replays
    apps: Apps
    live: Live
    refresher: Refresher
    key_use: KeyUse
    readiness: Readiness
    metrics: Metrics | None


def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


# FastAPI would run a dependency that is not async on a thread.
async def _services(request: Request) -> Services:
    return services_of(request)


Use = Annotated[Services, Depends(_services)]
