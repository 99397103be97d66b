"""The manual's ways to start a server, and its commands on a data directory."""

import json
import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest

from support.client import ok
from support.commands import roost_command
from support.everything import NODE, SCRIPT
from support.manual import filled, runs
from support.server import EMAIL, Server, check_output
from support.site import Site


@pytest.fixture
def serve():
    """Starts a server with the variables and flags of a sample, on a free port."""
    servers = []

    def start(command):
        words = shlex.split(command.replace("scripts/start", "roost serve"), comments=True)
        variables = dict(word.split("=", 1) for word in takewhile(lambda word: "=" in word, words))
        program, action, *flags = words[len(variables) :]
        assert (program, action) == ("roost", "serve")
        servers.append(Server(Path("roost-data").resolve(), *flags, env=variables, allow_private=None))
        return servers[-1]

    yield start
    for server in servers:
        server.stop()
        check_output(server.output)


def run_each(commands):
    """Forked, which saves seconds on each. Gives what the last one prints."""
    for line in commands.splitlines():
        program, *arguments = shlex.split(line, comments=True)
        assert program == "roost"
        printed = roost_command(*arguments).stdout
    return printed


@runs(
    "guides/monitoring.md#traces sh",
    "guides/models.md#connect-a-model sh",
    "guides/mcp.md#give-an-agent-mcp-tools sh",
)
def test_starter_gets_your_own_model_and_tools_and_its_run_is_traced(sample, model, mcp, serve):
    traces, own_model, tools = sample
    with Site() as collector:
        server = serve(
            filled(traces, {"http://localhost:4318": collector.origin, "roost serve": ""})
            + filled(
                own_model, {"...": model.api_key, "http://localhost:8000/v1": model.base_url("openai_chat")}
            )
            + filled(tools, {"scripts/start": "", "http://localhost:3001/mcp": mcp.url})
        )
        model.reply("Hello.")
        server.session(ok(server.get("/v1/agents"))["items"][0]).ask("Hi")
        server.stop()

    assert "mcp__crm__deploy" in model.requests[-1].tools
    assert any(b"invoke_agent" in body for _, _, body in collector.requests)


@runs("guides/deployment.md#behind-a-proxy sh")
def test_a_public_url_is_answered_and_linked_to(sample, serve):
    server = serve(sample)
    assert server.get("/v1/agents", headers={"Host": "roost.example.com"}).status_code == 200
    assert server.wait_for_output(r"https://roost\.example\.com/setup#token=")


@runs("guides/people.md#single-sign-on sh")
def test_single_sign_on_is_offered_by_its_name(sample, serve):
    with Site() as issuer:
        server = serve(filled(sample, {"https://id.example.com": issuer.origin}) + "roost serve")
        assert "Example ID" in ok(server.get("/v1/auth/methods"))["sso"].values()


@runs("guides/mcp.md#local-servers json")
def test_a_local_server_lists_its_tools(sample, serve):
    ours = {"npx": NODE, '"-y", "@example/crm-mcp"': json.dumps(str(SCRIPT))}
    Path("mcp.json").write_text(filled(sample, ours))
    server = serve("CRM_TOKEN=a-made-up-token roost serve --mcp-servers mcp.json")
    listing = ok(server.post("/v1/mcp-listings", json={"url": "stdio://crm"}))
    assert "echo" in [tool["name"] for tool in listing["tools"]]


@runs("guides/backup.md#back-up-and-restore sh")
def test_a_running_server_is_backed_up_and_restored(sample, roost):
    run_each(filled(sample, {"--data roost-data": f"--data {shlex.quote(str(roost.data))}"}))
    assert Path("restored/secret.key").read_text() == (roost.data / "secret.key").read_text()


@runs("guides/people.md#reset-a-password sh", "guides/backup.md#the-master-key sh")
def test_a_password_is_reset_and_the_key_is_rotated(sample, serve):
    reset, rotate = sample
    serve("roost serve").stop()
    old_key = Path("roost-data/secret.key").read_text()

    assert re.search(r"http://\S+#token=", run_each(filled(reset, {"kim@example.com": EMAIL})))
    run_each(rotate)

    keys = {path.name.partition("-")[0]: path.read_text() for path in Path("roost-data").glob("secret.key*")}
    assert keys["secret.key.retired"] == old_key != keys["secret.key"]
