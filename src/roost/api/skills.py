"""Skills: instructions and files that an agent reads when a task calls for them."""

from functools import partial
from uuid import UUID

from fastapi import Request, Response

from roost.api import downloads, packages, responses
from roost.api.auth import Who
from roost.api.responses import json
from roost.api.services import Services, Use
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import SkillContents, SkillVersion
from roost.protocol.volume import DownloadLink
from roost.store.database import Tx
from roost.tools.documents import text
from roost.workspace.packages import catalog, skill_bundle
from roost.workspace.packages.catalog import SKILL, Stored

router = responses.router("/v1/skills", "Skills")


async def _examine(use: Services, upload: packages.Upload) -> SkillContents:
    limit = use.settings.max_skill_bytes
    return await upload.read(partial(skill_bundle.read, max_bytes=limit, decode=_decode))


def _decode(data: bytes) -> str:
    try:
        return text.decode(data).text
    except text.Unreadable:
        raise InvalidRequest("SKILL.md is not text in UTF-8, UTF-16 or CP932. Save it as UTF-8.") from None


packages.add_routes(
    router,
    packages.Intake(
        SKILL, lambda settings: skill_bundle.max_packed_bytes(settings.max_skill_bytes), _examine
    ),
)


@router.get("/{skill_id}/versions/{version}/bundle", response_model=DownloadLink)
async def get_skill_bundle(skill_id: UUID, version: int, request: Request, caller: Who, use: Use) -> Response:
    """A link to the version's files as a gzipped tar. It works for a few minutes, with no token."""

    def find(tx: Tx) -> Stored[SkillVersion]:
        return catalog.version(
            tx, SKILL, catalog.authorized(tx, caller, SKILL, skill_id, "skill.read"), version
        )

    stored = await use.database.read(find)
    name = f"{stored.version.frontmatter['name']}-v{version}.tar.gz"
    file = downloads.InBlobs(key=stored.bundle, name=name, media_type="application/gzip")
    return json(downloads.link(request, file, stored.version.bundle_bytes))
