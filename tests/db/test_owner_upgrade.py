"""What was stored before keys and webhooks had owners."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from roost.db.database import Tx, begin, create_engine
from roost.db.migrate import migrate
from roost.features.webhooks.tables import webhooks
from roost.identity import audit, logins, organization, people, tables
from roost.identity.callers import KeyCaller, Via
from roost.identity.tables import sso_identities
from roost.protocol.base import new_id, now


class OldDatabase:
    def __init__(self, tx):
        self.tx, self.workspace = tx, new_id()
        organization = {"id": new_id(), "handle": "a", "name": "a", "created_at": now()}
        self.insert(tables.organizations, **organization)
        self.insert(
            tables.workspaces,
            id=self.workspace,
            organization_id=organization["id"],
            name="a",
            created_at=now(),
        )

    def insert(self, table, **row):
        as_it_was = sa.table(table.name, *(sa.column(name, table.c[name].type) for name in row))
        self.tx.execute(as_it_was.insert(), row)

    def note(self, actor, action, subject, **details):
        actor = actor if isinstance(actor, KeyCaller) else audit.Visitor(actor, Via())
        audit.record(self.tx, actor, action, ("thing", subject), self.workspace, **details)

    def person(self, name, role, in_workspace=None, added_by=None):
        user_id = people.ensure_user(self.tx, f"{name}@example.com")
        organization.add(self.tx, audit.System(), user_id, role, None)
        if in_workspace:
            membership = {"workspace_id": self.workspace, "user_id": user_id, "created_at": now()}
            self.insert(tables.workspace_members, role=in_workspace, **membership)
            self.note(added_by or user_id, "workspace_member_added", user_id)
        return user_id

    def key(self, maker):
        key_id = new_id()
        row = {"label": "", "prefix": "", "secret_hash": key_id.bytes, "permissions": [], "created_at": now()}
        self.insert(tables.api_keys, id=key_id, workspace_id=self.workspace, created_by=maker, **row)
        return KeyCaller(key_id, "", self.workspace, frozenset(), maker, None, None, Via())

    def webhook(self, maker):
        row = {"url": "", "events": [], "display_name": "", "encrypted_secret": b"", "created_at": now()}
        self.insert(webhooks, id=(webhook_id := new_id()), workspace_id=self.workspace, enabled=True, **row)
        if maker:
            self.note(maker, "webhook_created", webhook_id)
        return webhook_id


@pytest.mark.both_databases
def test_owners_and_roles_are_found_in_the_audit_log_and_nothing_stops_working(
    tmp_path, database_url, caplog
):
    url = database_url or f"sqlite:///{tmp_path / 'old.db'}"
    engine = create_engine(sa.make_url(url.replace("postgresql:", "postgresql+psycopg:")))
    migrate(engine, to="0009")
    with engine.begin() as connection:
        begin(connection)
        old = OldDatabase(Tx(connection))
        founder = old.person("founder", "admin", "admin")
        appointed = old.person("appointed", "admin", "admin", added_by=founder)
        kim, gone = old.person("kim", "member", "admin"), old.person("gone", "member")
        key, stray_key = old.key(kim), old.key(gone)
        made, by_key, redirected, stray, unknown = map(old.webhook, (founder, key, founder, gone, None))
        old.note(kim, "webhook_updated", redirected, fields=["url"])
        old.note(kim, "webhook_updated", made, fields=["events"])
        old.insert(sso_identities, issuer="https://id.example.com", subject="kim", user_id=kim)
        for user_id in (founder, kim):
            logins.begin(old.tx, user_id, Via(), "password")

    migrate(engine)

    with engine.connect() as connection:

        def column(table, key, name):
            return dict(connection.execute(sa.select(table.c[key], table.c[name])).all())

        assert column(tables.api_keys, "id", "owner_id") == {key.id: kim, stray_key.id: None}
        assert set(column(tables.api_keys, "id", "revoked_at").values()) == {None}
        owners = {made: founder, by_key: kim, redirected: kim, stray: None, unknown: None}
        assert column(webhooks, "id", "owner_id") == owners
        assert all(column(webhooks, "id", "enabled").values())
        follows = column(tables.workspace_members, "user_id", "from_organization_role")
        assert follows == {founder: True, appointed: None, kim: None}
        ends = column(tables.logins, "user_id", "expires_at")
        assert ends[kim] <= now() + timedelta(days=1) < ends[founder]
    assert "API keys with no owner: 1. Webhooks with no owner: 2." in caplog.text
    engine.dispose()
