"""Skills: instructions and files that an agent reads when a task calls for them."""

from functools import partial
from uuid import UUID

from fastapi import Request, Response

from roost.db.database import Tx
from roost.features.skills import skill_bundle
from roost.http import download_links, responses
from roost.http.authentication import CallerDep
from roost.http.dependencies import ServicesDep
from roost.http.responses import json
from roost.packages import catalog
from roost.packages import routes as packages
from roost.packages.catalog import SKILL, Stored
from roost.protocol.packages import SkillContents, SkillVersion
from roost.protocol.volume import DownloadLink
from roost.services import Services

router = responses.router("/v1", "Skills")


async def _examine(services: Services, upload: packages.Upload) -> SkillContents:
    limit = services.settings.max_skill_bytes
    return await upload.read(partial(skill_bundle.read, max_bytes=limit))


packages.add_routes(
    router,
    packages.UploadRules(
        SKILL, lambda settings: skill_bundle.max_packed_bytes(settings.max_skill_bytes), _examine
    ),
)


@router.get("/skills/{skill_id}/versions/{version}/bundle", response_model=DownloadLink)
async def get_skill_bundle(
    skill_id: UUID, version: int, request: Request, caller: CallerDep, services: ServicesDep
) -> Response:
    """A link to the version's files as a gzipped tar. It works for a few minutes, with no token."""

    def find(tx: Tx) -> Stored[SkillVersion]:
        return catalog.version(
            tx, SKILL, catalog.authorized(tx, caller, SKILL, skill_id, "skill.read"), version
        )

    stored = await services.database.read(find)
    name = f"{stored.version.frontmatter['name']}-v{version}.tar.gz"
    file = download_links.InBlobs(key=stored.bundle, name=name, media_type="application/gzip")
    return json(download_links.link(request, file, stored.version.bundle_bytes))
