"""More people, keys and workspaces for a running server, and a look into its database."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from uuid import UUID, uuid4

import sqlalchemy as sa

from roost.db.database import Tx, begin, create_engine
from roost.db.migrate import all_tables
from roost.identity import api_keys, tables
from roost.identity.callers import KEY_PERMISSIONS
from support.client import Client, ok

PASSWORD = "a member's password"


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
    admin = server.as_user()
    workspace_id = new_workspace(server, "Other")
    ok(admin.delete(f"/v1/workspaces/{workspace_id}/members/{ok(admin.get('/v1/me'))['user']['id']}"))
    return key_client(server, workspace_id=workspace_id)


def new_workspace(server, name="Team"):
    """The id of a new workspace, whose one member is the server's administrator."""
    return ok(server.as_user().post("/v1/workspaces", json={"name": name}), 201)["id"]


def invite(admin, email=None, role="member", workspace_ids=(), workspace_role="member"):
    """The invitation, with its link's `token` added."""
    body = {
        "email": email or f"member-{uuid4()}@example.com",
        "role": role,
        "workspaces": [{"workspace_id": each, "role": workspace_role} for each in workspace_ids],
    }
    invitation = ok(admin.post("/v1/organization/invitations", json=body), 201)
    return invitation | {"token": token_of(invitation["link"])}


def token_of(link):
    return link.strip().partition("#token=")[2]


def member_client(server, workspace_ids=(), *, role="member", workspace_role="member", password=PASSWORD):
    """A new member, signed in and naming the first of these workspaces. It has `.id` and `.email`."""
    invitation = invite(
        server.as_user(), role=role, workspace_ids=workspace_ids, workspace_role=workspace_role
    )
    given = {"token": invitation["token"], "password": password}
    joined = ok(server.as_token(None).post("/v1/auth/join", json=given))
    client = Client(server.url, joined["access_token"], next(iter(workspace_ids), None))
    client.id, client.email = ok(client.get("/v1/me"))["user"]["id"], invitation["email"]
    return client


def new_member(server, password, workspace_ids=()):
    """The email address of a new member of the organization, and of these workspaces."""
    return member_client(server, workspace_ids, password=password).email


def has_ended(stream, session):
    """Whether a stream ends without an event that `session` logs now."""
    before = session.types()
    ok(session.client.patch(session.path, json={"display_name": str(uuid4())}))
    assert session.types() != before
    return all(frame.event is None for frame in stream)


def audited(server, **filters):
    """The newest entries of the audit log that match, oldest first."""
    return ok(server.as_user().get("/v1/organization/audit-logs", params=filters))["items"][::-1]


def stored_bytes(server):
    """Every value in the database, to search for what must not be there."""
    with transaction(server) as tx:
        rows = [row for table in all_tables() for row in tx.execute(table.select())]
    values = [value for row in rows for value in row]
    return b"\n".join(value if isinstance(value, bytes) else str(value).encode() for value in values)


def in_parallel(call, times):
    with ThreadPoolExecutor(times) as threads:
        return list(threads.map(call, range(times)))
