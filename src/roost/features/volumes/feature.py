from uuid import UUID

import sqlalchemy as sa

from roost.feature import Feature
from roost.features.volumes import records
from roost.features.volumes.result_files import ResultFiles
from roost.features.volumes.routes import router
from roost.features.volumes.tables import volumes
from roost.features.volumes.volumes import Volumes
from roost.runtime.timers import Job
from roost.services import Services
from roost.sessions.deletion.purging import DeleteHook
from roost.storage.stored_files import StoredFiles
from roost.tools.results import ResultSaver

_FOLDERS = StoredFiles(
    sa.select(volumes.c.session_id).where(volumes.c.bytes + volumes.c.written > 0),
    key=lambda row: str(row.session_id),
    kind="volumes",
)


async def _start(services: Services) -> None:
    services.add(Volumes(services.settings, services.database, services.storage))
    services.add(ResultFiles(services[Volumes]), ResultSaver)


async def _delete_files(services: Services, session_id: UUID) -> bool:
    await services[Volumes].purge(session_id)
    return True


VOLUMES = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: [Job(services[Volumes].sweep)],
    on_delete=DeleteHook(settle=(volumes, records.settle)),
    delete_files=_delete_files,
    stored_files=[_FOLDERS],
    audit_actions={
        "upload_volume_file": "volume_file_written",
    },
)
