"""API keys and session tokens, made through the API."""

from roost.identity.callers import KEY_PERMISSIONS
from support.client import Session, ok


def new_key(user, permissions=KEY_PERMISSIONS, **fields):
    body = {"label": "Backend", "permissions": permissions, **fields}
    return ok(user.post("/v1/api-keys", json=body), 201)


def new_token(client, session, **fields):
    return ok(client.post(f"{session.path}/tokens", json=fields), 201)


def held(server, session, secret):
    """The session, as whoever holds `secret` reaches it."""
    return Session(server.as_token(secret), session.created)


def bearer_of(client):
    return client.http.headers["Authorization"].removeprefix("Bearer ")
