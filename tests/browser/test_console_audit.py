import re
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect

from roost.identity import audit
from support.browser import button, visit
from support.client import error, ok
from support.tenants import key_client, transaction

NAME = "<b>{{actor}}</b> $t(audit.all)"


def rows(page, name="Audit log"):
    return page.get_by_role("list", name=name).get_by_role("listitem")


def choose(page, label, option):
    page.get_by_role("search").get_by_role("button", name=label).click()
    page.get_by_role("option", name=option).click()


def test_an_administrator_traces_what_was_done_to_an_agent(new_page, roost):
    agent = ok(roost.as_user().post("/v1/agents", json={"name": NAME}))
    error(key_client(roost, ["agent.read"]).delete(f"/v1/agents/{agent['id']}"), 403)
    with transaction(roost) as tx:
        audit.record(tx, audit.System(), "agent_polished", ("agent", agent["id"]), None, shine=11)
    page = new_page(timezone_id="UTC")
    visit(page, roost, "/settings/audit")

    unknown = rows(page).filter(has_text="agent_polished")
    unknown.get_by_role("button").click()
    expect(unknown).to_contain_text('"shine": 11')
    button(unknown, "Filter by Subject").click()
    expect(rows(page)).to_contain_text(
        [
            f"Roost performed agent_polished on {NAME}",
            "was refused for lack of the permission agent.delete",
            f"Admin created the Agent {NAME}",
        ]
    )
    expect(rows(page)).to_have_count(3)

    choose(page, "Result", "No permission")
    expect(page).to_have_url(re.compile(f"subject={agent['id']}&result=denied"))
    page.reload()
    expect(rows(page)).to_have_count(1)
    today = datetime.fromisoformat(agent["created_at"]).astimezone(UTC).date()
    page.get_by_label("To", exact=True).fill(str(today - timedelta(1)))
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    choose(page, "Result", "All")
    page.get_by_label("To", exact=True).fill(str(today))
    expect(rows(page).last).to_contain_text("created the Agent")
    button(page, "Clear filters").click()
    expect(page).to_have_url(f"{roost.url}/settings/audit")
    expect(page.get_by_label("Subject ID")).to_have_value("")

    ok(roost.delete(f"/v1/agents/{agent['id']}"))
    japanese = new_page(locale="ja-JP")
    visit(japanese, roost, f"/settings/audit?subject={agent['id']}&action=agent_created")
    told = f"Admin が Agent {agent['id'][-8:]} （削除済み） を作成しました"
    expect(rows(japanese, "監査ログ")).to_contain_text([told])
