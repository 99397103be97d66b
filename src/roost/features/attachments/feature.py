from roost.db.database import Tx
from roost.feature import Feature
from roost.features.attachments import attachment_records
from roost.features.attachments.attachments import SWEEP_SECS, Attachments
from roost.features.attachments.routes import router
from roost.features.attachments.source import AttachmentsSource
from roost.features.attachments.tables import attachments
from roost.features.attachments.uploads import Uploads
from roost.features.volumes.volumes import Volumes
from roost.runtime.timers import Job
from roost.services import Services
from roost.sessions.commands import Sessions
from roost.sessions.deletion.purging import DeleteHook
from roost.storage.blobs import session_key
from roost.storage.storage_identity import some


async def _start(services: Services) -> None:
    settings, files = services.settings, services.add(Attachments(services.database, services.blobs))
    services[Sessions].files = services.add(Uploads(settings, files))
    services.add(AttachmentsSource(settings, services.log, services.storage.drafts, files, services[Volumes]))


def _session_folders(tx: Tx) -> list[str]:
    return [session_key(session_id) for session_id in some(tx, attachments.c.session_id)]


ATTACHMENTS = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: [Job(services[Attachments].sweep, SWEEP_SECS, "every worker")],
    source=lambda services: services[AttachmentsSource],
    on_delete=DeleteHook(settle=(attachments, attachment_records.settle)),
    sample_folders={"blobs": _session_folders},
    audit_actions={
        "get_attachment_link": "attachment_read",
        "get_image": "session_image_read",
    },
)
