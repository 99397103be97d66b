"""Making, changing and deleting agents in the console."""

import re

from playwright.sync_api import expect

from support.browser import button, choose, dialog, row_action, visit
from support.bundles import skill_grant, upload_skill
from support.client import grant, ok
from support.vaults import bearer, vault_with


def versions(roost, agent_id):
    """Newest first."""
    return ok(roost.get(f"/v1/agents/{agent_id}/versions"))["items"]


def card(page, name):
    return page.get_by_role("article", name=name, exact=True)


def add(page, menu, item):
    button(page, menu).click()
    page.get_by_role("menuitem", name=item).click()


def set_policy(page, tool, policy):
    choose(page, f"Policy for {tool}", re.compile(f"^{policy}"))


def publish(page, version):
    button(page, "Publish").click()
    expect(page.get_by_text(f"New Sessions use v{version}")).to_be_visible()


def test_an_agent_is_built_from_a_servers_tools_with_errors_at_their_fields(page, roost, model, mcp):
    mcp.tokens = {"crm-token-0123456789"}
    vault_with(roost, mcp.url, bearer("crm-token-0123456789"), name="Acme")
    provider = roost.provider(model, "openai_chat", display_name="Office models")

    held = []
    page.route("**/v1/model-providers?*", lambda route: held.append(route), times=1)
    visit(page, roost, "/agents/new")
    dialog(page).get_by_label("Name").fill("Deployer")
    button(dialog(page), "Create").click()
    page.get_by_role("button", name="Choose… Provider").click()  # before there is anything to choose
    expect(page.get_by_role("listbox")).to_have_text("Nothing to choose yet")
    held.pop().continue_()
    page.get_by_role("option", name="Office models").click()
    page.get_by_role("combobox", name="Model").fill(model.name)
    page.keyboard.press("Tab")
    page.get_by_label("Context window").fill("128000")  # this provider lists none
    add(page, "Add an MCP server", "A server at a URL")
    name = card(page, "server").get_by_label("Name", exact=True)
    name.fill("My CRM")
    button(page, "Publish").click()
    name = card(page, "My CRM").get_by_label("Name", exact=True)
    expect(name).to_be_focused()
    expect(name).to_have_accessible_description(re.compile("lowercase letters"))
    name.fill("crm")

    url = page.get_by_label("Server URL")
    url.fill("stdio://absent")
    button(page, "Publish").click()
    expect(url).to_have_accessible_description(re.compile("No local MCP server is named"))
    url.fill(mcp.url)
    button(page, "Connect and list Tools").click()
    expect(card(page, "crm").get_by_role("alert")).to_contain_text("401")
    choose(page, "Connect with a Vault", "Acme")
    button(page, "Connect and list Tools").click()
    set_policy(page, "get_weather", "Allow")
    set_policy(page, "fail", "Deny")

    add(page, "Add a Function", "files")
    set_policy(page, "write", "Require approval")
    limits = button(page, "Network and time limit (No access)")
    limits.click()
    origins = page.get_by_label("Origins that get a Credential")
    origins.fill("not an origin\n")
    limits.click()
    button(page, "Publish").click()
    expect(origins).to_be_visible()
    expect(origins).to_have_accessible_description(re.compile('"not an origin"'))
    origins.fill("")
    page.get_by_text("Yes or no").click()
    page.get_by_text("People can send files").click()

    page.reload()
    publish(page, 1)
    set_policy(page, "get_weather", "Default")
    button(page, "Discard").click()
    expect(dialog(page).locator("del")).to_have_text("Allow")
    expect(dialog(page).locator("ins")).to_have_text("Require approval")
    button(dialog(page), "Discard").click()
    expect(page.get_by_text("New Sessions use v1")).to_be_visible()
    agent_id = page.url.rpartition("/")[2]
    [version] = versions(roost, agent_id)
    config = version["config"]
    assert (version["model_provider_id"], config["model"]["format"]) == (provider["id"], "openai_chat")
    assert config["mcp"] == [grant(mcp, "crm", "require_approval", get_weather="allow", fail="deny")]
    assert config["functions"][0]["tools"] == [{"name": "write", "policy": "require_approval"}]
    assert config["builtin"]["ask_user"] == {"widgets": [{"type": "confirm"}]}
    assert config["attachments"] == {"type": "enabled"}
    expect(page.get_by_role("link", name="Start a Session")).to_have_attribute(
        "href", f"/sessions/new?agent={agent_id}"
    )


def test_a_config_from_the_api_is_published_again_unchanged_and_takes_a_skill(page, roost, model, mcp):
    skill = upload_skill(roost)
    schema = {"type": "object", "properties": {"id": {"type": "integer", "maximum": 2**63 - 1}}}
    network = {"type": "allowlist", "hosts": ["*.example.com", "pypi.org"]}
    agent = roost.agent(
        model,
        name="Fully granted",
        model={"thinking": {"type": "enabled", "budget_tokens": 2000}, "image_input": "unsupported"},
        system_prompt=" Be brief.\r\n簡潔に。\n",
        mcp=[grant(mcp, default_policy="deny", retired="allow", deploy="deny")],
        skills=[skill_grant(skill, number=1)],
        functions=[
            {
                "name": "py",
                "source": {"type": "platform", "package": "python"},
                "default_policy": "require_approval",
                "timeout_secs": 12,
                "network": network,
            }
        ],
        sandboxes=[
            {"name": "box", "environment": {"type": "platform", "release": "2026"}, "default_policy": "deny"}
        ],
        volume={"data": {"type": "enabled"}},
        builtin={
            "session_display_name": {"when": "until_user_edits"},
            "ask_user": {
                "widgets": [
                    {"type": "custom", "id": "seat", "description": "", "props": schema, "answer": schema},
                    {"type": "text"},
                ]
            },
        },
    )

    visit(page, roost, f"/agents/{agent['id']}")
    expect(page.get_by_label("Props (JSON Schema)")).to_have_value(re.compile(str(2**63 - 1)))
    publish(page, 2)
    second, first = versions(roost, agent["id"])
    assert (second["config"], second["model_provider_id"]) == (first["config"], first["model_provider_id"])

    card(page, "expenses").get_by_role("link").click()
    button(page, "Add to an Agent").click()
    dialog(page).locator("[aria-haspopup=listbox]").click()
    page.get_by_role("option", name="Fully granted").click()
    button(dialog(page), "Add").click()
    page.get_by_label("Answer (JSON Schema)").fill('{"type": "nonsense"}')
    button(page, "Publish").click()
    expect(page.get_by_label("Answer (JSON Schema)")).to_have_attribute("aria-invalid", "true")
    page.get_by_label("Answer (JSON Schema)").fill(page.get_by_label("Props (JSON Schema)").input_value())
    publish(page, 3)
    third = versions(roost, agent["id"])[0]["config"]
    assert third["skills"].pop()["version"] == {"type": "latest"}
    assert third == first["config"]


def test_edits_outlast_a_rival_version_and_history_brings_one_back(page, roost, model):
    agent = roost.agent(model, name="Rivalled", system_prompt="Be kind.\nBe brief.")
    roost.session(agent)
    [first] = versions(roost, agent["id"])
    prompt = page.get_by_label("System prompt")

    visit(page, roost, f"/agents/{agent['id']}")
    prompt.fill("Be kind.\nBe <b>thorough</b>.")
    page.get_by_role("link", name="Versions").click()
    page.get_by_role("link", name="Configuration").click()
    expect(prompt).to_have_value("Be kind.\nBe <b>thorough</b>.")
    theirs = first["config"] | {"model_provider_id": first["model_provider_id"], "system_prompt": "Theirs"}
    ok(roost.post(f"/v1/agents/{agent['id']}/versions", json=theirs), 201)
    button(page, "Publish").click()
    expect(dialog(page)).to_contain_text("v2 was published while you were editing")
    expect(dialog(page).locator("ins")).to_have_text("Theirs")
    assert len(versions(roost, agent["id"])) == 2
    button(dialog(page), "Publish anyway").click()
    expect(page.get_by_text("New Sessions use v3")).to_be_visible()

    visit(page, roost, f"/agents/{agent['id']}/versions/3?compare=1")
    expect(page.locator("del")).to_have_text("Be brief.")
    expect(page.locator("ins")).to_have_text("Be <b>thorough</b>.")
    page.get_by_role("link", name="Versions").click()
    page.get_by_role("link", name="v1", exact=True).click()
    button(page, "Publish again…").click()
    button(dialog(page), "Publish").click()
    expect(page.get_by_role("rowheader", name="v4 Latest")).to_be_visible()
    assert versions(roost, agent["id"])[0]["config"] == first["config"]

    row_action(page, "Rivalled", "Rename")
    dialog(page).get_by_label("Name").fill("Retired")
    button(dialog(page), "Save").click()
    row_action(page, "Retired", "Delete")
    expect(dialog(page)).to_contain_text("Versions: 4 · Sessions: 1")
    button(dialog(page), "Delete").click()
    expect(page).to_have_url(f"{roost.url}/agents")
    assert roost.get(f"/v1/agents/{agent['id']}").status_code == 404


def test_a_policy_for_a_name_that_no_tool_has_is_marked(page, roost, model):
    agent = roost.agent(model, mcp=[grant("roost://starter", "starter", currentTime="deny")])
    visit(page, roost, f"/agents/{agent['id']}")
    starter = card(page, "starter")
    expect(starter.get_by_role("status")).to_contain_text("this Policy has no effect")

    button(starter, "Set a Policy by a Tool's name").click()
    starter.get_by_label("Tool name").fill("mcp__starter__read_web_page")
    button(starter, "Add").click()
    set_policy(page, "currentTime", "Default")
    expect(starter.get_by_role("status")).to_have_count(0)
    publish(page, 2)

    [granted] = versions(roost, agent["id"])[0]["config"]["mcp"]
    assert granted["tools"] == [{"name": "read_web_page", "policy": "require_approval"}]
