"""Looking at an MCP server, and at this server's choices, before granting them."""

from support.client import error, ok
from support.tenants import audited, other_workspace
from support.vaults import bearer, vault_with

TOKEN = "crm-token-0123456789"


def listing(client, url, **fields):
    return client.post("/v1/mcp-listings", json={"url": url, **fields})


def test_a_servers_tools_are_listed_and_none_is_called(roost, either_mcp):
    found = ok(listing(roost, either_mcp.url))

    assert {"name": "deploy", "description": "Deploy the application to a target."} in found["tools"]
    assert (found["problems"], either_mcp.calls) == ([], [])


def test_a_vaults_credential_opens_the_server_is_audited_once_and_is_never_shown(roost, mcp):
    mcp.tokens = {TOKEN}
    mcp.sdk.add_tool(lambda: "", name="whoami", description=f"You hold {TOKEN}")
    vault = vault_with(roost, mcp.url, bearer(TOKEN))

    shut = ok(listing(roost, mcp.url))
    assert shut["tools"] == []
    assert "401" in shut["problems"][0]

    opened = listing(roost, mcp.url, vault_id=vault.id)
    assert "whoami" in [tool["name"] for tool in ok(opened)["tools"]]
    assert TOKEN not in opened.text
    [credential] = vault.credentials()
    assert credential["last_used_at"]
    assert len(audited(roost, action="mcp_tools_listed", subject=credential["id"])) == 1


def test_another_workspaces_vault_is_not_sent(roost, mcp):
    vault = vault_with(other_workspace(roost), mcp.url, bearer(TOKEN))

    error(listing(roost, mcp.url, vault_id=vault.id), 404)
    assert mcp.requests == []


def test_a_server_with_more_tools_than_a_model_takes_lists_them_all(roost, mcp):
    before = len(ok(listing(roost, mcp.url))["tools"])
    for number in range(130):
        mcp.sdk.add_tool(lambda: "", name=f"tool_{number}")

    assert len(ok(listing(roost, mcp.url))["tools"]) == before + 130


def test_the_local_servers_on_offer_can_be_listed_and_no_other(roost):
    [url] = ok(roost.get("/v1/grant-options"))["local_mcp_urls"]

    assert ok(listing(roost, url))["tools"]
    assert 'No local MCP server is named "absent"' in error(listing(roost, "stdio://absent"), 400)["message"]
