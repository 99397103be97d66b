"""Skills and functions: packages that a workspace uploads, version by version."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from roost.protocol.base import Closed, DisplayName, JsonObject, Wire
from roost.protocol.errors import InvalidRequest

PackageKind = Literal["skill", "function"]


class TooLarge(InvalidRequest):
    """A bundle, or what it unpacks to. Elsewhere in the API, too large is 400."""

    status = 413


class Package(Wire):
    """`name`, `description` and `updated_at` follow the newest version."""

    id: UUID
    workspace_id: UUID
    name: str
    description: str
    display_name: str
    latest_version: int
    created_at: datetime
    updated_at: datetime


class PackagePatch(Closed):
    display_name: DisplayName


class PackageFile(Wire):
    path: str
    size: int
    sha256: str


class SkillContents(Wire):
    frontmatter: JsonObject
    manifest: list[PackageFile]
    bundle_bytes: int


class SkillVersion(SkillContents):
    id: UUID
    skill_id: UUID
    version: int
    created_at: datetime


class FunctionTool(Wire):
    name: str
    description: str
    input_schema: JsonObject
    output_schema: JsonObject


class FunctionManifest(Wire):
    name: str
    description: str
    functions: list[FunctionTool]


class FunctionAssets(Wire):
    """`sha256` and `bytes` are those of the stored archive. The paths leave out `assets/`."""

    sha256: str
    bytes: int
    files: list[PackageFile]


class FunctionContents(Wire):
    manifest: FunctionManifest
    module_sha256: str
    module_bytes: int
    assets: FunctionAssets | None


class FunctionVersion(FunctionContents):
    id: UUID
    function_id: UUID
    version: int
    created_at: datetime


class PlatformPackages(Wire):
    packages: list[FunctionManifest]
