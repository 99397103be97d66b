from uuid import UUID

from roost.db.database import Tx
from roost.feature import Feature
from roost.features.volumes import volume_records
from roost.features.volumes.result_files import ResultFiles
from roost.features.volumes.routes import router
from roost.features.volumes.tables import volumes
from roost.features.volumes.volumes import Volumes
from roost.runtime.timers import Job
from roost.services import Services
from roost.sessions.deletion.purging import DeleteHook
from roost.storage.storage_identity import some
from roost.tools.results import ResultSaver


async def _start(services: Services) -> None:
    services.add(Volumes(services.settings, services.database, services.storage))
    services.add(ResultFiles(services[Volumes]), ResultSaver)


async def _delete_files(services: Services, session_id: UUID) -> bool:
    await services[Volumes].purge(session_id)
    return True


def _filled_folders(tx: Tx) -> list[str]:
    return [str(each) for each in some(tx, volumes.c.session_id, volumes.c.bytes + volumes.c.written > 0)]


VOLUMES = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: [Job(services[Volumes].sweep)],
    on_delete=DeleteHook(settle=(volumes, volume_records.settle)),
    delete_files=_delete_files,
    sample_folders={"volumes": _filled_folders},
    audit_actions={
        "upload_volume_file": "volume_file_written",
    },
)
