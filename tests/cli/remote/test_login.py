import json
import socket
import stat

import pytest

from roost.client import Roost, connection
from support.client import ok
from support.tenants import PASSWORD
from support.terminal import ENTER


@pytest.fixture
def saved(roost, tmp_path, monkeypatch):
    """The file, with no variable to win over it."""
    monkeypatch.delenv("ROOST_URL")
    monkeypatch.delenv("ROOST_API_KEY")
    return tmp_path / "config" / "roost" / "credentials.json"


@pytest.fixture
def email(roost, name):
    """Of a member of two workspaces, the second of which has an agent named `name`."""
    with Roost(roost.url, roost.user_token) as admin, Roost(roost.url, "") as newcomer:
        places = [admin.workspaces.create(name=f"{name} {n}").id for n in (1, 2)]
        admin.workspace_id = places[1]
        admin.agents.create(name=name)
        address, joined = f"{name}@example.com", [{"workspace_id": place} for place in places]
        link = admin.invitations.create(email=address, role="member", workspaces=joined).link
        newcomer.auth.join(token=link.partition("#token=")[2], password=PASSWORD)
    return address


def test_a_person_logs_in_and_out(roost, saved, email, name, terminal, run):
    login = terminal("login", roost.url)
    for prompt, typed in (("Email:", email), ("Password:", PASSWORD), ("Workspace [1-2]:", "2")):
        login.prompt(prompt)
        login.type(typed + ENTER)

    assert login.finish() == 0
    (key,) = json.loads(saved.read_text())["keys"].values()
    assert PASSWORD not in login.text + saved.read_text()
    assert key not in login.text
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    assert [agent["name"] for agent in run("agents", "list", "--json").json] == [name]

    run("logout")
    assert key not in saved.read_text()
    assert f"not logged in to {roost.url}" in run("agents", "list", code=3).err


def test_a_script_logs_in_only_with_a_right_password_and_a_named_workspace(roost, saved, email, name, run):
    login, password = ("login", roost.url, "--email", email), f"{PASSWORD}\r\n".encode()

    run(*login, stdin=b"not the password\n", code=3)
    assert f"{name} 1, {name} 2" in run(*login, stdin=password, code=2).err
    assert not saved.exists()

    run(*login, "--workspace", f"{name} 1", stdin=password)
    assert run("agents", "list", "--json").json == []


def test_variables_win_and_a_saved_key_goes_to_its_own_server_alone(roost, saved, run, monkeypatch):
    new = {"label": "narrow", "permissions": ["session.read"]}
    narrow = ok(roost.as_user().post("/v1/api-keys", json=new))["secret"]
    run("login", roost.url, "--with-key", stdin=b"sbk_ak_wrong", code=3)
    run("login", f"{roost.url}/v1/", "--with-key", stdin=f"{narrow}\r\n".encode("utf-16"))
    run("sessions", "list")
    assert "agent.read" in run("agents", "list", code=3).err

    monkeypatch.setenv("ROOST_API_KEY", roost.api_key)
    run("agents", "list")

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ROOST_URL", f"http://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setattr(connection, "FIRST_CONTACT_SECS", 0)
        assert "No answer from Roost" in run("agents", "list", code=6).err
        monkeypatch.delenv("ROOST_API_KEY")
        assert "not logged in" in run("sessions", "list", code=3).err


def test_a_refused_key_is_traced_to_where_it_came_from(roost, saved, run, monkeypatch):
    saved.parent.mkdir(parents=True)
    saved.write_text(json.dumps({"url": roost.url, "keys": {roost.url: "sbk_ak_expired"}}))
    assert "Run roost login" in run("agents", "list", code=3).err

    monkeypatch.setenv("ROOST_API_KEY", "sbk_ak_stale")
    assert f"{roost.url} refused the key in ROOST_API_KEY" in run("agents", "list", code=3).err


def test_a_damaged_file_or_a_bad_url_is_named(saved, run):
    assert "must look like" in run("login", "roost.example.com", code=2).err
    saved.parent.mkdir(parents=True)
    saved.write_text('{"keys": ["sbk_ak_secret"')

    said = run("sessions", "list", code=3).err

    assert str(saved) in said
    assert "secret" not in said
