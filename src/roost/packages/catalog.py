"""A workspace's packages and their versions. Skills and functions differ only in what a version holds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agent_versions, agents
from roost.db.database import Tx
from roost.db.paging import PageQuery, matching, page
from roost.identity import audit
from roost.identity.callers import Caller, absent, authorize
from roost.log.deletions import is_kept
from roost.packages.tables import package_grants, package_versions, packages, session_pins
from roost.protocol.base import Page, new_id, now
from roost.protocol.errors import Conflict
from roost.protocol.packages import (
    FunctionContents,
    FunctionVersion,
    Package,
    PackageKind,
    SkillContents,
    SkillVersion,
)
from roost.storage import blobs

V = TypeVar("V", SkillVersion, FunctionVersion)
Contents = SkillContents | FunctionContents


@dataclass(frozen=True, slots=True)
class Stored(Generic[V]):
    version: V
    bundle: str  # the key of its archive among the blobs


@dataclass(frozen=True, slots=True)
class Kind(Generic[V]):
    name: PackageKind
    version: type[V]

    def stored(self, row: Any) -> Stored[V]:
        return Stored(self.version.model_validate_json(row.body), row.bundle_key)


SKILL = Kind("skill", SkillVersion)
FUNCTION = Kind("function", FunctionVersion)


def authorized(tx: Tx, caller: Caller, kind: Kind[V], package_id: UUID, permission: str) -> Package:
    row = tx.execute(
        packages.select().where(packages.c.id == package_id, packages.c.kind == kind.name)
    ).first()
    package = _package(_found(row, kind.name))
    authorize(caller, package.workspace_id, permission, kind.name)
    return package


def listed(tx: Tx, kind: Kind[V], workspace_id: UUID, search: str | None, query: PageQuery) -> Page[Package]:
    select = packages.select().where(
        packages.c.workspace_id == workspace_id,
        packages.c.kind == kind.name,
        matching(search, packages.c.name, packages.c.id)
        | matching(search, packages.c.display_name, packages.c.id),
    )
    return page(tx, select, packages.c.id, query, _package)


def folder(workspace_id: UUID, package_id: UUID) -> str:
    """The key under which the blobs of all its versions are."""
    return blobs.workspace_key(workspace_id, "packages", package_id)


def create(tx: Tx, kind: Kind[V], workspace_id: UUID, package_id: UUID) -> None:
    """Publish its first version in the same transaction."""
    at = now()
    blank = {"name": "", "description": "", "display_name": "", "latest_version": 0}
    row = {"id": package_id, "workspace_id": workspace_id, "kind": kind.name, "created_at": at}
    tx.execute(packages.insert().values(updated_at=at, **row, **blank))


def publish(
    tx: Tx, actor: audit.Principal, kind: Kind[V], package_id: UUID, bundle: str, contents: Contents
) -> V:
    match contents:
        case SkillContents(frontmatter=frontmatter):
            about = {"name": frontmatter["name"], "description": frontmatter["description"]}
            size = {"bundle_bytes": contents.bundle_bytes}
        case FunctionContents(manifest=manifest):
            about = {"name": manifest.name, "description": manifest.description}
            size = {"module_bytes": contents.module_bytes}
    at = now()
    # Incrementing locks the package's row, so concurrent uploads get different numbers.
    package = _update(
        tx, kind, package_id, latest_version=packages.c.latest_version + 1, updated_at=at, **about
    )
    row = {"id": new_id(), "version": package.latest_version}
    published = kind.version.model_validate(
        {**dict(contents), **row, f"{kind.name}_id": package_id, "created_at": at}
    )
    body = published.model_dump_json()
    tx.execute(package_versions.insert().values(package_id=package_id, bundle_key=bundle, body=body, **row))
    blobs.confirm(tx, bundle)
    details: dict[str, Any] = {"version": published.version, **size}
    audit.record(
        tx, actor, f"{kind.name}_published", (kind.name, package_id), package.workspace_id, **details
    )
    return published


def rename(tx: Tx, actor: audit.Principal, kind: Kind[V], package_id: UUID, display_name: str) -> Package:
    package = _update(tx, kind, package_id, display_name=display_name)
    audit.record(tx, actor, f"{kind.name}_renamed", (kind.name, package_id), package.workspace_id)
    return package


def delete(tx: Tx, actor: audit.Principal, kind: Kind[V], package: Package) -> None:
    # The lock waits for a publish that is granting it. A session cannot outlive its agent's version.
    tx.execute(sa.select(packages.c.id).where(packages.c.id == package.id).with_for_update())
    granting = (
        sa.select(agents.c.name, agent_versions.c.version)
        .select_from(package_grants.join(agent_versions).join(agents))
        .where(package_grants.c.package_id == package.id, is_kept(agents.c.id))
        .order_by(agent_versions.c.id.desc())
    )
    if agent := tx.execute(granting.limit(1)).first():
        raise Conflict(
            f'Version {agent.version} of the agent "{agent.name}" grants this {kind.name}.'
            " It can be deleted once every agent that has granted it is deleted."
        )
    # Only sessions of a deleted agent, which are not yet purged, can still pin its versions.
    own = sa.select(package_versions.c.id).filter_by(package_id=package.id)
    tx.execute(session_pins.delete().where(session_pins.c.version_id.in_(own)))
    tx.execute(packages.delete().where(packages.c.id == package.id))
    blobs.discard(tx, folder(package.workspace_id, package.id))
    audit.record(tx, actor, f"{kind.name}_deleted", (kind.name, package.id), package.workspace_id)


def versions(tx: Tx, kind: Kind[V], package_id: UUID, query: PageQuery) -> Page[V]:
    select = package_versions.select().where(package_versions.c.package_id == package_id)
    return page(tx, select, package_versions.c.id, query, lambda row: kind.stored(row).version)


def version(tx: Tx, kind: Kind[V], package: Package, number: int) -> Stored[V]:
    what = f"{kind.name} version"
    if not 1 <= number <= package.latest_version:
        raise absent(what)
    select = package_versions.select().where(
        package_versions.c.package_id == package.id, package_versions.c.version == number
    )
    return kind.stored(_found(tx.execute(select).first(), what))


def _update(tx: Tx, kind: Kind[V], package_id: UUID, **values: Any) -> Package:
    update = packages.update().where(packages.c.id == package_id).values(values).returning(packages)
    return _package(_found(tx.execute(update).first(), kind.name))


def _found(row: Any, what: str) -> Any:
    if row is None:
        raise absent(what)
    return row


def _package(row: Any) -> Package:
    return Package.model_validate(row, from_attributes=True)


def versions_with(digests: Collection[str], known: Mapping[str, UUID], tx: Tx) -> dict[str, UUID]:
    """For each module digest that a function still uses, one version that has it.

    `known` is the last result, which saves most of the searches.
    """
    ids = sa.select(package_versions.c.id)
    kept = set(tx.execute(ids.where(package_versions.c.id.in_(list(known.values())))).scalars())
    found = {
        digest: known[digest]
        if known.get(digest) in kept
        else tx.scalar(ids.where(package_versions.c.body.contains(digest)).limit(1))
        for digest in digests
    }
    return {digest: version_id for digest, version_id in found.items() if version_id}
