"""A feature can be taken out of the server: its folder, and its two lines in `app.py`."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from roost import app
from roost.storage.stored_files import StoredFiles
from support.attachments import ENABLED
from support.client import PATIENCE, error, ok, text_of
from support.commands import doctor, roost_command
from support.forks import fork
from support.purges import wait_for_purge
from support.shell import Shell
from support.tenants import member_client, new_workspace
from support.volume import platform_grant

pytestmark = pytest.mark.one_server

ROUTES = {
    "attachments": ("post", "/v1/sessions/{session_id}/uploads"),
    "search": ("get", "/v1/search"),
    "webhooks": ("get", "/v1/webhooks"),
}


@pytest.fixture
def roost_without(own_roost, tmp_path):
    """Starts a server from a copy of the package that lacks this feature."""

    def start(feature):
        source, copy = Path(app.__file__).parent, tmp_path / "src" / "roost"
        shutil.copytree(source, copy)
        shutil.rmtree(copy / "features" / feature)
        lines = (source / "app.py").read_text().splitlines(keepends=True)
        name = feature.upper()
        removed = (f"from roost.features.{feature}.feature import {name}", f"{name},")
        kept = [line for line in lines if line.strip() not in removed]
        assert len(kept) == len(lines) - 2
        (copy / "app.py").write_text("".join(kept))
        return own_roost(env={"PYTHONPATH": copy.parent})

    return start


@pytest.mark.parametrize("feature", ROUTES)
def test_a_server_works_without_a_feature(roost_without, model, tmp_path, feature):
    roost = roost_without(feature)
    session = roost.chat(model)
    model.reply("Hello.")
    model.reply("Hello again.")

    session.ask("Hi")
    forked = fork(session, session.events("message_user")[0], text="Hi again")
    assert text_of(session.events("message_assistant")[0]) == "Hello."
    assert text_of(forked.wait("message_assistant")) == "Hello again."

    method, route = ROUTES[feature]
    assert method in app.openapi_document()["paths"][route]
    error(getattr(roost, method)(route.format(session_id=session.id)), 404)

    backup = [sys.executable, "-m", "roost", "backup", tmp_path / "backup"]
    subprocess.run(backup, env=roost.environment, check=True, timeout=PATIENCE)
    roost_command("restore", tmp_path / "backup", data=tmp_path / "restored")
    assert doctor(data=tmp_path / "restored")["logs"]["message"].endswith("every session's log (2).")

    admin, member = roost.as_user(), member_client(roost, [roost.workspace_id])
    key = ok(member.post("/v1/api-keys", json={"label": "Theirs", "permissions": ["session.read"]}))
    removed = ok(admin.delete(f"/v1/organization/members/{member.id}"))
    assert [each["id"] for each in removed["revoked_api_keys"]] == [key["id"]]

    ok(roost.delete(session.path))
    error(roost.get(session.path), 404)
    ok(roost.delete(f"/v1/agents/{session.created['agent_id']}"))
    error(roost.get(forked.path), 404)
    workspace = f"/v1/workspaces/{new_workspace(roost)}"
    ok(admin.delete(workspace))
    error(admin.get(workspace), 404)
    wait_for_purge(roost)


def test_without_attachments_no_agent_enables_them_and_a_sandbox_still_copies(roost_without, model):
    roost = roost_without("attachments")
    shell = Shell(roost, model, functions=[platform_grant("files")])

    shell.run("echo hello > a")
    assert shell.use("copy_to_volume", path="a") == ("Copied to /volume/tmp/a (6 bytes).", False)

    versions = f"/v1/agents/{shell.session.created['agent_id']}/versions"
    first = ok(roost.get(f"{versions}/1"))
    provider = {"model_provider_id": first["model_provider_id"]}
    refused = roost.post(versions, json=first["config"] | provider | {"attachments": ENABLED})
    assert "this server has no attachments" in error(refused, 400)["message"]
    starter = ok(
        roost.post("/v1/starter-agents", json=provider | {"model": first["config"]["model"]["model"]})
    )
    assert starter["config"]["attachments"] == {"type": "disabled"}


def test_a_database_from_before_a_features_table_refers_to_none_of_its_files():
    documents = sa.Table("documents", sa.MetaData(), sa.Column("blob", sa.Text))
    files = StoredFiles(documents.select(), key=lambda row: row.blob)

    with sa.create_engine("sqlite://", poolclass=sa.NullPool).connect() as connection:
        assert list(files.listed(connection)) == []
        documents.create(connection)
        connection.execute(documents.insert().values(blob="workspaces/1/documents/2"))
        assert list(files.listed(connection)) == [("workspaces/1/documents/2", None)]
