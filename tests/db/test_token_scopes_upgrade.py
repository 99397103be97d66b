import pytest
import sqlalchemy as sa

from released.release import releases
from roost.db.database import opened
from roost.db.migrate import migrate
from roost.identity.tables import api_keys, session_tokens
from roost.log.tables import sessions
from roost.protocol.base import new_id, now

DEFAULT = ["read", "read_messages", "chat", "app_tools", "read_files", "write_files", "rename"]


@pytest.mark.parametrize(
    ("permissions", "made_the_session", "before", "after"),
    [
        (["session.read", "session.manage"], False, None, DEFAULT),
        (["session.read", "session.manage"], False, ["read", "approve"], ["read", "approve"]),
        (["session.create"], True, None, DEFAULT),
        (["session.manage"], False, None, ["chat", "app_tools", "write_files", "rename"]),
        (["session.manage"], False, ["read"], "deleted"),
    ],
)
def test_a_stored_token_keeps_only_what_a_new_one_would_get(
    tmp_path, permissions, made_the_session, before, after
):
    [release] = [each for each in releases() if each.version == "0.1.0"]
    with opened(release.unpack(tmp_path / "data") / "roost.db") as engine:
        with engine.begin() as connection:
            key_id, session_id = (connection.scalar(sa.select(each.c.id)) for each in (api_keys, sessions))
            connection.execute(api_keys.update().values(permissions=permissions))
            connection.execute(
                sessions.update().values(created_by_key_id=key_id if made_the_session else None)
            )
            token = {"id": new_id(), "session_id": session_id, "secret_hash": b"a", "scopes": before}
            token |= {"issuer_type": "api_key", "issuer_id": key_id, "created_at": now(), "expires_at": now()}
            connection.execute(session_tokens.insert(), token)

        migrate(engine)

        with engine.connect() as connection:
            row = connection.execute(sa.select(session_tokens.c.scopes).filter_by(id=token["id"])).first()
    assert (row.scopes if row else "deleted") == after
