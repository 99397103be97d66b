"""Skills as tools. Each grant is one `read` tool, whose description is the skill's own."""

import asyncio
import json
import posixpath
from collections.abc import Sequence

from pydantic import Field

from roost.engine.tools import Tool
from roost.features.skills.skill_bundle import INSTRUCTIONS
from roost.packages.bundle_cache import BundleCache
from roost.packages.catalog import SKILL
from roost.protocol.base import JsonObject
from roost.protocol.config import Config, PolicyGrant
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import PackageFile
from roost.protocol.text import normalized
from roost.settings import Settings
from roost.tools.documents import showing
from roost.tools.documents.paging import Paging
from roost.tools.documents.reader import Documents
from roost.tools.documents.showing import Viewer
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Catalog, Offer, Output, Scope, Source

_MAX_NAMED_CHARS = 2000


class _Read(Paging):
    path: str = Field(
        INSTRUCTIONS, description='A file of the skill, or a folder to list. "." lists every file.'
    )


_SCHEMA = json.dumps({"type": "object", "properties": _Read.model_json_schema()["properties"]}).encode()


class Skills(Source[PolicyGrant]):
    kind = "skill"

    def __init__(self, settings: Settings, bundle_cache: BundleCache, documents: Documents) -> None:
        self._documents = documents
        self._max_chars = settings.max_tool_result_chars
        self._bundle_cache = bundle_cache

    def grants(self, config: Config) -> Sequence[PolicyGrant]:
        return [PolicyGrant(name=skill.name, default_policy="allow") for skill in config.skills]

    def check(self, grant: PolicyGrant) -> None:
        return

    async def list(self, scope: Scope, grant: PolicyGrant) -> Catalog:
        about = (await self._bundle_cache.pinned(SKILL, scope.session_id, grant.name)).version.frontmatter
        description = (
            f'The skill "{about["name"]}": {about["description"]}\n\n'
            "When a task fits this skill, first call this with no arguments and follow the instructions."
            " Give a path to read another of its files."
        )
        if scope.config.sandboxes:
            description += f" In a sandbox its files and scripts are in {path_in_sandbox(grant.name)}."
        return Catalog((Offer("read", description, _SCHEMA),))

    async def call(self, scope: CallScope, grant: PolicyGrant, tool: Tool, arguments: JsonObject) -> Output:
        asked = _Read.model_validate(arguments)
        stored = await self._bundle_cache.pinned(SKILL, scope.session_id, grant.name)
        viewer = Viewer.of(self._documents, scope, self._max_chars)
        files = stored.version.manifest
        path = _normalized_path(asked.path or INSTRUCTIONS)
        file = _find_file(files, path)
        if file is None:
            listing = _lines(_under(files, path, asked.path))
            return await viewer.show("The list", listing.encode(), asked)

        showing.check_size(file.path, file.size)
        directory = await self._bundle_cache.directory(stored.bundle)
        data = await asyncio.to_thread((directory / file.path).read_bytes)
        is_start = file.path == INSTRUCTIONS and asked.offset <= 1 and asked.column <= 1
        others = _other_files_note(files) if is_start else ""
        page = await viewer.show(file.path, data, asked)
        return Output([*page.pieces, others]) if others else page


def path_in_sandbox(grant_name: str) -> str:
    return f"/skills/{grant_name}"


def _normalized_path(path: str) -> str:
    """Spells the path as the manifest does. The skill's top folder is the empty path."""
    try:
        path = normalized("NFC", path, "A path")
    except InvalidRequest as error:
        raise Failure(str(error)) from None
    return posixpath.normpath("/" + path.replace("\\", "/")).lstrip("/")


def _find_file(files: Sequence[PackageFile], path: str) -> PackageFile | None:
    """Ignores case, since instructions written on macOS or Windows may spell a name in another case."""
    alike = [file for file in files if file.path.lower() == path.lower()]
    return min(alike, key=lambda file: file.path != path, default=None)


def _under(files: Sequence[PackageFile], folder: str, as_asked: str) -> Sequence[PackageFile]:
    found = [file for file in files if not folder or file.path.lower().startswith(f"{folder.lower()}/")]
    if not found:
        raise Failure(f'The skill has no file or folder "{as_asked[:200]}". Read "." to list its files.')
    return found


def _lines(files: Sequence[PackageFile]) -> str:
    return "".join(f"{file.path} ({file.size:,} bytes)\n" for file in files)


def _other_files_note(files: Sequence[PackageFile]) -> str:
    others = [file for file in files if file.path != INSTRUCTIONS]
    if len(lines := _lines(others)) > _MAX_NAMED_CHARS:
        return f'\n[The skill has {len(others)} other files. Read "." or a folder to list them.]'
    return lines and f"\n[The skill's other files:]\n{lines}"
