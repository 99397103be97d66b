from functools import partial
from typing import TYPE_CHECKING

import sqlalchemy as sa

from roost.feature import Feature
from roost.features.sandboxes import records, sandbox_commands
from roost.features.sandboxes.bubblewrap import Bubblewrap
from roost.features.sandboxes.copying import Copier
from roost.features.sandboxes.routes import router
from roost.features.sandboxes.service import Sandboxes
from roost.features.sandboxes.source import SandboxSource
from roost.features.sandboxes.tables import sandboxes
from roost.features.sandboxes.workspace_dirs import WorkspaceDirs
from roost.features.volumes.volumes import Volumes
from roost.packages.bundle_cache import BundleCache
from roost.services import Services
from roost.sessions.attachments import AttachmentTools
from roost.sessions.deletion.purging import DeleteHook
from roost.storage.stored_files import StoredFiles

if TYPE_CHECKING:
    from roost.runtime.cluster.cluster import Cluster

_ARCHIVES = StoredFiles(
    sa.select(sandboxes.c.archive_key, sandboxes.c.archive_bytes).where(sandboxes.c.archive_key.is_not(None)),
    key=lambda row: row.archive_key,
    size=lambda row: row.archive_bytes,
)


async def _start(services: Services) -> None:
    if services.cluster:
        await _start_on_node(services, services.cluster)
        return
    settings, database = services.settings, services.database
    directories = WorkspaceDirs(settings, database, services.blobs, services.storage.staging)
    own = services.add(Sandboxes(settings, database, Bubblewrap(settings), directories))
    await own.recover()
    services.stack.push_async_callback(own.close)


async def _start_on_node(services: Services, cluster: "Cluster") -> None:
    from roost.features.sandboxes.leased import LeasedSandboxes, LeasedWorkspaceDirs  # needs the extra

    settings, database, shutdown = services.settings, services.database, services.shutdown
    directories = LeasedWorkspaceDirs(settings, database, services.blobs, services.storage.staging, shutdown)
    leased = LeasedSandboxes(settings, database, Bubblewrap(settings), directories, cluster.leases, shutdown)
    services.add(leased, Sandboxes)
    services.stack.push_async_callback(leased.close)
    cluster.dispatch.on_pause.append(leased.run_paused)
    await services.stack.enter_async_context(
        cluster.worker_rpc.answered_by(partial(sandbox_commands.answer, services))
    )


def _source(services: Services) -> SandboxSource:
    settings = services.settings
    copier = Copier(settings, services.storage.staging, services[Volumes], services.find(AttachmentTools))
    return SandboxSource(settings, services[Sandboxes], services[BundleCache], services.tool_guard, copier)


SANDBOXES = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: services[Sandboxes].jobs(),
    source=_source,
    on_delete=DeleteHook(settle=(sandboxes, records.settle)),
    delete_files=lambda services, session_id: services[Sandboxes].purge(session_id),
    stored_files=[_ARCHIVES],
    audit_actions={
        "list_sandboxes": "session_sandboxes_listed",
    },
)
