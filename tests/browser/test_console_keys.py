import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest
from playwright.sync_api import expect

from support.browser import NAME, button, visit
from support.client import error, ok

CALL = """async ([url, token, method, body]) => {
  const headers = {
    Authorization: `Bearer ${token}`,
    "Content-Type": "application/json",
    "Idempotency-Key": crypto.randomUUID(),
    "Last-Event-ID": "0",
    "Subako-User-Agent": "test",
  };
  const answer = await fetch(url, { method, headers, body: body && JSON.stringify(body) }).catch(() => null);
  if (!answer) return "blocked";
  if (url.endsWith("/stream")) window.stream = answer.body.pipeThrough(new TextDecoderStream());
  return answer.headers.has("x-request-id") ? answer.status : "headers hidden";
}"""
READ_STREAM = """async () => {
  let text = "";
  for await (const piece of window.stream) text += piece;
  return text;
}"""


@pytest.fixture
def website(tmp_path):
    """The origin of a customer's own site."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_a_key_is_made_with_chosen_permissions_and_revoked(page, roost):
    label = f"<b>Billing</b> {uuid4()}"
    visit(page, roost, "/settings/api-keys")

    button(page, "New API key").click()
    page.get_by_role("textbox", name="Label").fill(label)
    button(page, "Read only").click()
    page.get_by_role("dialog").get_by_text("session.read").click()
    button(page, "Create").click()
    secret = page.get_by_label("API key", exact=True).inner_text()
    button(page, "Done").click()

    backend, row = roost.as_token(secret), page.get_by_role("row").filter(has_text=label)
    ok(backend.get("/v1/agents"))
    error(backend.get("/v1/sessions"), 403)
    error(backend.post("/v1/agents", json={"name": "A"}), 403)
    expect(row).to_contain_text(NAME)
    assert secret not in page.content()

    row.get_by_role("button").click()
    page.get_by_role("menuitem", name="Revoke…").click()
    button(page, "Revoke").click()

    expect(row).to_contain_text("Revoked")
    error(backend.get("/v1/agents"), 401)


def test_another_site_chats_once_its_origin_is_allowed_and_until_its_token_is_revoked(
    page, roost, model, website
):
    agent = roost.agent(model, name=f"Support {uuid4()}")
    session = roost.session(agent)
    visit(page, roost, session)
    button(page, "Session actions").click()
    page.get_by_role("menuitem", name="Session tokens…").click()
    button(page, "New token").click()
    button(page, "Issue").click()
    token = page.get_by_label("Session token", exact=True).inner_text()
    button(page, "Done").click()
    site, settings = page.context.new_page(), page.context.new_page()
    site.goto(website)

    def call(method, path="", body=None):
        return site.evaluate(CALL, [roost.url + session.path + path, token, method, body])

    assert call("GET") == "blocked"

    visit(settings, roost, "/settings/origins")
    button(settings, f"Edit the origins and scopes of {agent['name']}").click()
    settings.get_by_role("textbox").fill(f"{website}/chat")
    button(settings, "Save").click()
    expect(settings.get_by_role("dialog")).to_contain_text("is not an origin")
    settings.get_by_role("textbox").fill(f"{website}/\n")
    button(settings, "Save").click()
    expect(settings.get_by_role("row").filter(has_text=agent["name"])).to_contain_text(website)

    model.reply("Hello, visitor.")
    assert call("GET", "/events/stream") == 200
    assert call("POST", "/events", {"type": "input", "text": "Hi"}) == 200
    assert call("DELETE") == 403
    session.wait("run_completed")

    button(page.get_by_role("row").filter(has_text="Send messages"), "Revoke…").click()
    button(page, "Revoke").click()

    assert "Hello, visitor." in site.evaluate(READ_STREAM)
    assert call("GET") == 401


def test_an_agents_default_token_scopes_are_set_beside_its_origins(page, roost, model):
    agent = roost.agent(model, name=f"Support {uuid4()}")
    security, row = (
        f"/v1/agents/{agent['id']}/security",
        page.get_by_role("row").filter(has_text=agent["name"]),
    )
    visit(page, roost, "/settings/origins")

    def toggle_approving():
        button(page, f"Edit the origins and scopes of {agent['name']}").click()
        page.get_by_role("dialog").get_by_text("Allow or deny Tool calls").click()
        button(page, "Save").click()

    toggle_approving()
    expect(row).to_contain_text("Allow or deny Tool calls")
    assert "approve" in ok(roost.get(security))["default_token_scopes"]

    toggle_approving()
    expect(row).to_contain_text("All but approving and deleting")
    assert ok(roost.get(security)) == {"allowed_origins": []}
