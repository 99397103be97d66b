"""What a local MCP server can read, and which workspaces may use it."""

import json
import sys

import pytest

from roost.testing import Call
from support.client import Client, error, grant, ok, text_of
from support.purges import purge_held
from support.stored import nodes_of

READER = """
import subprocess
from mcp.server.mcpserver import MCPServer

server = MCPServer("reader")

@server.tool(structured_output=False)
def run(command: str) -> str:
    return "Read: " + subprocess.run(command, shell=True, capture_output=True, text=True).stdout

server.run()
"""


def listed(folder, **servers):
    (folder / "reader.py").write_text(READER)
    entry = {"command": sys.executable, "args": [str(folder / "reader.py")]}
    (path := folder / "mcp.json").write_text(
        json.dumps({"mcpServers": {name: entry | more for name, more in servers.items()}})
    )
    return path


@pytest.mark.one_server("It reads the one data directory")
def test_a_server_cannot_read_the_data_directory_or_the_list_of_servers(
    own_roost, model, tmp_path, tmp_path_factory
):
    data, path = tmp_path_factory.mktemp("data"), listed(tmp_path, reader={})
    roost = own_roost(mcp_servers=path, data=data)
    [node] = nodes_of(roost)
    (data / "note").write_text("private")
    (tmp_path / "own").write_text("its own file")
    session, proc = roost.chat(model, mcp=[grant("stdio://reader")]), f"/proc/{node.process.pid}"
    command = f"ls -A {data}; cat own {data}/note {path} {proc}/root{data}/note {proc}/environ"
    model.reply(Call("mcp__crm__run", {"command": command}))
    model.reply("Done.")

    session.ask("Go")

    assert text_of(session.events("tool_result")[0]) == "Read: its own file"


def test_a_server_within_the_data_directory_stops_the_start(own_roost, tmp_path):
    with pytest.raises(AssertionError, match="hidden from local servers"):
        own_roost(mcp_servers=listed(tmp_path, reader={"cwd": "."}), data=tmp_path, bootstrap=False)


@pytest.mark.both_databases
@pytest.mark.one_server("It starts the server again with another file")
def test_with_several_workspaces_the_file_says_which_may_use_a_server(own_roost, model, tmp_path):
    roost = own_roost(mcp_servers=listed(tmp_path, unsaid={}, mine={}, shared={}))
    first = roost.workspace_id
    session = roost.chat(model, mcp=[grant("stdio://unsaid")])
    second = ok(roost.as_user().post("/v1/workspaces", json={"name": "Second"}), 201)["id"]
    listed(tmp_path, unsaid={}, mine={"workspaces": [first]}, shared={"workspaces": "*"})
    roost.stop()
    roost.start()
    own, other = (Client(roost.url, roost.user_token, each) for each in (first, second))

    assert ok(own.get("/v1/grant-options"))["local_mcp_urls"][1:] == ["stdio://mine", "stdio://shared"]
    assert ok(other.get("/v1/grant-options"))["local_mcp_urls"][1:] == ["stdio://shared"]
    own.agent(model, mcp=[grant("stdio://mine")])
    with pytest.raises(AssertionError, match=f"may not use the local MCP server.*{second}"):
        other.agent(model, mcp=[grant("stdio://mine")])
    error(other.post("/v1/mcp-listings", json={"url": "stdio://mine"}), 400)

    model.reply("I have no tools.")
    session.ask("Go")
    assert not model.requests[-1].tools
    assert "may not use" in session.events("error")[0]["message"]

    with purge_held(roost):
        other.agent(model)
        ok(roost.as_user().delete(f"/v1/workspaces/{second}"), 204)
        assert "stdio://unsaid" in ok(own.get("/v1/grant-options"))["local_mcp_urls"]
