import json
import signal
import socket
import subprocess
import sys

import pytest

from roost.testing import Gate, Text
from support.client import Client, error, ok

ENTRA = {
    "ROOST_OIDC_ISSUER": "https://login.microsoftonline.com/9188040d-6c67-4c5b-b112-36a304b66dad/v2.0",
    "ROOST_OIDC_CLIENT_ID": "roost",
}


def test_help_does_not_load_the_server():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roost", "serve", "--help"], capture_output=True, text=True
    )
    assert "--allow-private" in done.stdout
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"fastapi", "sqlalchemy", "uvicorn", "roost.settings"}


@pytest.mark.parametrize(
    ("arguments", "variables", "named"),
    [
        (["--port", "70000"], {}, "--port"),
        ([], {"ROOST_MAX_BODY_BYTES": "8MB"}, "ROOST_MAX_BODY_BYTES"),
        (["--allow-private", "http://db/"], {}, "--allow-private takes"),
        (["--public-url", "https://example.com/roost"], {}, "no path"),
        ([], {"ROOST_OIDC_CLIENT_SECRET": "hunter2"}, "ROOST_OIDC_ISSUER"),
        ([], {"ROOST_OIDC_ISSUER": "http://id.example.com", "ROOST_OIDC_CLIENT_ID": "roost"}, "loopback"),
        (
            [],
            ENTRA | {"ROOST_OIDC_ISSUER": "https://login.microsoftonline.com/common/v2.0"},
            "directory's ID",
        ),
        ([], ENTRA | {"ROOST_OIDC_TRUSTED_DOMAINS": "example.com"}, "personal Microsoft accounts"),
        ([], {"HTTPS_PROXY": "socks5://me:hunter2@127.0.0.1:1"}, "SOCKS"),
        (["--model-url", "localhost:8000"], {}, "must begin with"),
        (["--model-url", "http://me:hunter2@127.0.0.1/v1"], {}, "password"),
        ([], {"ROOST_DATABASE_URI": "postgresql://me:hunter2@db"}, "Did you mean ROOST_DATABASE_URL?"),
        ([], {"ROOST_MAX_BODY_BYTE": "100"}, "Did you mean ROOST_MAX_BODY_BYTES?"),
        (["--model-format", "gemini"], {}, "openai_chat"),
        (["--model", "some-model"], {}, "--model-url"),
        (["--model", "a\tb"], {"OPENAI_API_KEY": "made-up"}, "name"),
        (["--chat-template", "chat.jinja"], {}, "--local-model"),
        (["--mcp", "https://example.com/mcp"], {}, "NAME=URL"),
        (["--mcp", "starter=https://example.com/mcp"], {}, "taken"),
        ([], {"ANTHROPIC_API_KEY": "“hunter2”"}, "ANTHROPIC_API_KEY"),
    ],
)
def test_a_bad_setting_is_named_in_one_line(refusal, arguments, variables, named):
    message = refusal(2, "serve", *arguments, **variables)
    assert named in message
    assert "hunter2" not in message


def test_variables_from_a_file_with_windows_line_ends_work(command, tmp_path):
    variables = {"ROOST_DATA": "mine\r", "ROOST_DATABASE_URL": "\r", "ROOST_EMAIL": "admin@example.com\r"}
    assert command("admin", "bootstrap", **variables).returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["mine"]


def test_the_variables_that_kubernetes_sets_for_a_service_are_no_mistake(command):
    variables = {"ROOST_SERVICE_HOST": "10.0.0.1", "ROOST_SERVICE_PORT": "80", "ROOST_PORT_80_TCP_PORT": "80"}
    variables |= {"ROOST_DATABASE_PORT": "tcp://10.0.0.2:5432"}
    assert command("admin", "bootstrap", "--email", "admin@example.com", **variables).returncode == 0


def test_a_port_in_use_is_named(refusal):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} is already in use" in refusal(1, "serve", "--port", port)


def test_a_second_server_on_the_same_data_is_refused(roost, refusal):
    assert "Another Roost server" in refusal(1, "serve", "--data", roost.data)


def test_a_data_directory_that_is_a_file_is_named(refusal, tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "notes" in refusal(1, "serve", "--data", "notes")
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_flag_wins_over_its_variable(command, tmp_path):
    command("admin", "bootstrap", "--data", "flag", ROOST_DATA="variable", ROOST_EMAIL="admin@example.com")
    assert [path.name for path in tmp_path.iterdir()] == ["flag"]


@pytest.mark.both_databases
def test_bootstrap_prints_one_object_while_a_server_runs(roost):
    made = json.loads(roost.command("admin", "bootstrap", "--email", "admin@example.com").stdout)

    assert made.keys() == {"workspace_id", "user_token", "api_key"}
    assert made["workspace_id"] == roost.workspace_id
    ok(roost.as_token(made["api_key"]).get("/v1/agents"))
    ok(roost.as_token(made["user_token"]).get("/v1/me"))


def test_bootstrap_refuses_what_is_not_an_email_address(refusal):
    assert "email" in refusal(2, "admin", "bootstrap", "--email", "admin")


def test_the_link_is_printed_until_an_administrator_can_sign_in(own_roost):
    roost = own_roost(bootstrap=False)
    origin, _, token = roost.setup_link.partition("/setup#token=")
    visitor = Client(origin, None)
    ok(visitor.get("/healthz"))
    error(visitor.get("/v1/agents"), 401)
    account = {"email": "admin@example.com", "password": "a long password"}
    ok(visitor.post("/v1/auth/setup", json={"token": token, **account}))

    roost.stop()
    roost.start()
    roost.stop()

    printed = "".join(roost.output)
    assert printed.count("/setup#token=") == 1
    assert "/healthz" not in printed


def test_the_link_uses_the_public_url(own_roost):
    roost = own_roost("--public-url", "https://Roost.example.com:443/", bootstrap=False)
    roost.wait_for_output(r" https://roost\.example\.com/setup#token=")


@pytest.mark.parametrize("by", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_streams_and_the_server_cleanly(own_roost, model, by):
    roost, gate = own_roost(), Gate()
    session = roost.chat(model)
    model.reply(Text("Hel", gate, "lo"))
    with session.stream() as stream:
        session.send("Hi")
        gate.wait_reached()
        before = len(roost.output)

        roost.stop(by)

        list(stream)  # raises if the connection was cut instead of ended
    assert roost.process.returncode == 0
    assert "".join(roost.output[before:]) == ""
