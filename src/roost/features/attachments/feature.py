import sqlalchemy as sa

from roost.feature import Feature
from roost.features.attachments import records
from roost.features.attachments.attachments import SWEEP_SECS, Attachments
from roost.features.attachments.routes import router
from roost.features.attachments.source import AttachmentsSource
from roost.features.attachments.tables import attachments
from roost.features.volumes.volumes import Volumes
from roost.runtime.timers import Job
from roost.services import Services
from roost.sessions.attachments import AttachmentCopies, AttachmentTools
from roost.sessions.commands import Sessions
from roost.sessions.deletion.purging import DeleteHook
from roost.storage.stored_files import StoredFiles
from roost.tools.documents.reader import Documents

_BLOBS = StoredFiles(
    sa.select(attachments.c.session_id, attachments.c.id, attachments.c.bytes),
    key=lambda row: records.key(row.session_id, row.id),
    size=lambda row: row.bytes,
)


async def _start(services: Services) -> None:
    settings, log = services.settings, services.log
    files = services.add(Attachments(settings, services.database, services.blobs))
    source = services.add(
        AttachmentsSource(
            settings, log, services.storage.staging, files, services[Volumes], services[Documents]
        )
    )
    services[Sessions].files = files
    services.add(files, AttachmentCopies)
    services.add(source, AttachmentTools)


ATTACHMENTS = Feature(
    routers=[router],
    start=_start,
    jobs=lambda services: [Job(services[Attachments].sweep, SWEEP_SECS, "every worker")],
    source=lambda services: services[AttachmentsSource],
    on_delete=DeleteHook(settle=(attachments, records.settle)),
    stored_files=[_BLOBS],
    audit_actions={"get_attachment_link": "attachment_read"},
)
