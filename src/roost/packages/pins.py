"""Which version of a package a grant means: checked at publish, and frozen when a session is created."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx
from roost.identity.callers import absent
from roost.packages.catalog import Kind, Stored, V
from roost.packages.tables import package_grants, package_versions, packages, session_pins
from roost.protocol.config import Config, Latest, Pinned, WorkspaceSource
from roost.protocol.errors import InvalidRequest
from roost.protocol.packages import PackageKind

_PINNED = (
    package_versions.select()
    .join(session_pins)
    .where(
        session_pins.c.session_id == sa.bindparam("session_id"),
        session_pins.c.kind == sa.bindparam("kind"),
        session_pins.c.grant_name == sa.bindparam("grant"),
    )
)


class _Grant(NamedTuple):
    kind: PackageKind
    name: str
    package_id: UUID
    pin: Latest | Pinned


def check(tx: Tx, workspace_id: UUID, config: Config) -> None:
    """Refuses a pin that names nothing in the workspace."""
    for kind, name, package_id, pin in _grants(config):
        latest = tx.scalar(
            sa.select(packages.c.latest_version).where(
                packages.c.id == package_id, packages.c.kind == kind, packages.c.workspace_id == workspace_id
            )
        )
        if latest is None:
            raise InvalidRequest(f'{kind}s: "{name}" names a {kind} that is not in this workspace.')
        if isinstance(pin, Pinned) and pin.number > latest:
            raise InvalidRequest(f'{kind}s: "{name}" pins version {pin.number}, but the newest is {latest}.')


def grant(tx: Tx, workspace_id: UUID, agent_version_id: UUID, config: Config) -> None:
    """Checks the pins, and records the grants, which keep the packages from being deleted."""
    check(tx, workspace_id, config)
    granted = {each.package_id for each in _grants(config)}
    if rows := [{"agent_version_id": agent_version_id, "package_id": each} for each in granted]:
        tx.execute(package_grants.insert(), rows)


def freeze(tx: Tx, session_id: UUID, config: Config) -> None:
    for kind, name, package_id, pin in _grants(config):
        number = pin.number if isinstance(pin, Pinned) else packages.c.latest_version
        version = sa.select(package_versions.c.id).join(packages)
        version = version.where(packages.c.id == package_id, package_versions.c.version == number)
        row = {"session_id": session_id, "kind": kind, "grant_name": name}
        tx.execute(session_pins.insert().values(version_id=version.scalar_subquery(), **row))


def copy(tx: Tx, source_id: UUID, session_id: UUID) -> None:
    """Copies the pins of a session of the same agent version, so that "latest" means the same in both."""
    for pin in tx.execute(session_pins.select().filter_by(session_id=source_id)).all():
        same = session_pins.update().filter_by(
            session_id=session_id, kind=pin.kind, grant_name=pin.grant_name
        )
        tx.execute(same.values(version_id=pin.version_id))


def pinned(tx: Tx, kind: Kind[V], session_id: UUID, grant_name: str) -> Stored[V]:
    row = tx.execute(_PINNED, {"session_id": session_id, "kind": kind.name, "grant": grant_name}).first()
    if row is None:
        raise absent("session")
    return kind.stored(row)


def _grants(config: Config) -> Iterator[_Grant]:
    for skill in config.skills:
        yield _Grant("skill", skill.name, skill.skill_id, skill.version)
    for function in config.functions:
        if isinstance(source := function.source, WorkspaceSource):
            yield _Grant("function", function.name, source.function_id, source.version)
