"""What the things that the audit log mentions are called now."""

from collections import defaultdict
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.audit import CurrentName, DeletedName, Named
from roost.store import workspace_tables as tables
from roost.store.database import Tx
from roost.store.deletions import SESSION_IS_KEPT, is_kept
from roost.store.oauth_tables import oauth_clients
from roost.store.package_tables import packages
from roost.store.people_tables import invitations
from roost.store.session_tables import sessions
from roost.store.vault_tables import credentials, vaults
from roost.store.webhook_tables import webhooks

Thing = tuple[str, str]
"""A kind and an id."""


def _named(table: sa.Table, name: str | sa.ColumnElement[Any]) -> sa.Select[UUID, Any]:
    return sa.select(table.c.id, table.c[name] if isinstance(name, str) else name)


_user_name = sa.func.coalesce(sa.func.nullif(tables.users.c.display_name, ""), tables.users.c.email)
_package_name = sa.func.coalesce(sa.func.nullif(packages.c.display_name, ""), packages.c.name)
_version_name = tables.agents.c.name + " v" + sa.cast(tables.agent_versions.c.version, sa.Text)
_agent_is_kept = is_kept(tables.agents.c.id)

_KINDS = {
    "organization": _named(tables.organizations, "name"),
    "workspace": _named(tables.workspaces, "name").where(is_kept(tables.workspaces.c.id)),
    "user": _named(tables.users, _user_name),
    "invitation": _named(invitations, "email"),
    "api_key": _named(tables.api_keys, "label"),
    "agent": _named(tables.agents, "name").where(_agent_is_kept),
    "agent_version": _named(tables.agent_versions, _version_name).join(tables.agents).where(_agent_is_kept),
    "model_provider": _named(tables.model_providers, "display_name"),
    "vault": _named(vaults, "display_name"),
    "credential": _named(credentials, "display_name"),
    "oauth_client": _named(oauth_clients, "display_name"),
    "webhook": _named(webhooks, "display_name"),
    "skill": _named(packages, _package_name),
    "function": _named(packages, _package_name),
    "session": _named(sessions, "display_name").where(SESSION_IS_KEPT),
    "session_token": _named(tables.session_tokens, sa.null()),
}


def look_up(tx: Tx, things: set[Thing]) -> dict[Thing, Named]:
    """One query for each kind. A thing without an id, or of a kind that has no table, is left out."""
    ids: defaultdict[str, list[UUID]] = defaultdict(list)
    for kind, thing_id in things:
        if thing_id and kind in _KINDS:
            ids[kind].append(UUID(thing_id))
    names: dict[Thing, Named] = {}
    for kind, wanted in ids.items():
        names |= {(kind, str(each)): DeletedName() for each in wanted}
        select = _KINDS[kind]
        for found, name in tx.execute(select.where(select.selected_columns.id.in_(wanted))):
            names[kind, str(found)] = CurrentName(name=name or None)
    return names
