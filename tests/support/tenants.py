"""What no route can make yet, written straight to a running server's database."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import UUID

import sqlalchemy as sa

from roost.protocol.base import new_id, now
from roost.security.passwords import hash_password
from roost.store import workspace_tables as tables
from roost.store.database import Tx, begin, create_engine
from roost.workspace import api_keys
from roost.workspace.access import KEY_PERMISSIONS
from support.client import Client


def engine_of(server):
    url = server.environment.get("ROOST_DATABASE_URL", f"sqlite:///{server.data / 'roost.db'}")
    return create_engine(sa.make_url(url.replace("postgresql:", "postgresql+psycopg:")))


@contextmanager
def transaction(server):
    engine = engine_of(server)
    try:
        with engine.connect() as connection:
            begin(connection)
            yield Tx(connection)
            connection.commit()
    finally:
        engine.dispose()


def key_client(server, permissions=KEY_PERMISSIONS, workspace_id=None):
    """A client with a new API key. It has `.workspace_id` and `.api_key`."""
    workspace_id = workspace_id or server.workspace_id
    with transaction(server) as tx:
        creator = tx.scalar(sa.select(tables.users.c.id))
        secret = api_keys.create(tx, UUID(workspace_id), creator, "test", permissions)
    client = Client(server.url, secret)
    client.workspace_id, client.api_key = workspace_id, secret
    return client


def other_workspace(server):
    """A client of a new, empty workspace, of which no user is a member."""
    row = {"id": new_id(), "name": "Other", "created_at": now()}
    with transaction(server) as tx:
        organization_id = tx.scalar(sa.select(tables.organizations.c.id))
        tx.execute(tables.workspaces.insert().values(organization_id=organization_id, **row))
    return key_client(server, workspace_id=str(row["id"]))


def new_member(server, password, workspace_ids=()):
    """The email address of a new member of the organization, and of these workspaces."""
    user_id, password_hash = new_id(), in_parallel(lambda _: asyncio.run(hash_password(password)), 1)[0]
    email = f"member-{user_id}@example.com"
    user = {"id": user_id, "email": email, "folded_email": email, "password_hash": password_hash}
    member = {"user_id": user_id, "role": "member", "created_at": now()}
    with transaction(server) as tx:
        organization_id = tx.scalar(sa.select(tables.organizations.c.id))
        tx.execute(tables.users.insert().values(created_at=now(), **user))
        tx.execute(tables.organization_members.insert().values(organization_id=organization_id, **member))
        for workspace_id in workspace_ids:
            tx.execute(tables.workspace_members.insert().values(workspace_id=UUID(workspace_id), **member))
    return email


def stored_bytes(server):
    """Every value in the database, to search for what must not be there."""
    with transaction(server) as tx:
        rows = [row for table in tables.metadata.tables.values() for row in tx.execute(table.select())]
    values = [value for row in rows for value in row]
    return b"\n".join(value if isinstance(value, bytes) else str(value).encode() for value in values)


def in_parallel(call, times):
    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(call, range(times)))
