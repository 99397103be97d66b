"""The Usage and Rates pages."""

import csv
from datetime import timedelta

from playwright.sync_api import expect

from roost.protocol.base import now
from roost.testing import Usage
from support.browser import button, visit
from support.client import ok
from support.usage import account, record_call, recording, tariff


def choose(page, label, option):
    page.get_by_role("button", name=label).click()
    page.get_by_role("option", name=option).click()


def test_an_administrator_finds_unpriced_usage_sets_a_rate_and_exports_the_cost(page, own_roost, model):
    roost = own_roost()
    formula = '=SUM(1,2) "請求"'
    session = roost.chat(model, name=formula)
    gone = roost.agent(model, name="Old helper")
    hosted = tariff(
        roost, roost.provider(model, "openai_chat", base_url="https://api.openai.com/v1"), "gpt-4o"
    )
    with recording(roost, now() - timedelta(days=10)) as tx:
        record_call(tx, account(roost, gone), hosted, input_tokens=100_000, output_tokens=10_000)
    ok(roost.delete(f"/v1/agents/{gone['id']}"))
    model.reply("Hello.", Usage(input=1000, cache_read=9000, output=500))
    session.ask("Hi")

    visit(page, roost, "/usage")
    rows = page.get_by_role("table", name="Breakdown").locator("tbody tr")
    expect(rows).to_have_text(["Old helper (deleted)100,000010,000$0.35", f"{formula}10,0009,000500Unpriced"])
    totals = page.get_by_role("definition").filter(has_not_text="no limit")  # without the budget's
    expect(totals).to_have_text(["$0.35", "110,000", "10,500", "10,500"])
    expect(page.get_by_text(f"Models: {model.name}.")).to_be_visible()

    page.get_by_role("link", name="Set rates").click()
    button(page, "Add rate").click()
    page.get_by_role("textbox", name="Model").fill(model.name)
    page.get_by_role("textbox", name="Input").fill("1,5")
    page.get_by_role("textbox", name="Output").fill("４０")
    expect(page.get_by_text("Enter an amount from 0 to 10000")).to_be_visible()
    page.get_by_role("textbox", name="Input").fill("1")
    button(page, "Save").click()
    button(page, f"Actions for {model.name}").click()
    page.get_by_role("menuitem", name="Edit").click()
    page.get_by_role("textbox", name="Input").fill("10")
    button(page, "Save").click()
    expect(page.get_by_role("cell", name="Input $10 Output $40")).to_be_visible()
    model.reply("Again.", Usage(input=10_000, output=500))
    session.ask("Hi")

    button(page, f"Actions for {model.name}").click()
    page.get_by_role("menuitem", name="Delete").click()
    button(page, "Delete").click()
    expect(page.get_by_text("No rates yet")).to_be_visible()

    visit(page, roost, "/usage")
    choose(page, "Break down by", "Model")
    choose(page, "Scope", "Whole organization")
    expect(rows).to_have_text(
        ["gpt-4o100,000010,000$0.35", f"{model.name}20,0009,0001,000Partly unpriced$0.12"]
    )
    chart = page.get_by_role("slider", name="Cost by day")
    chart.press("Home")
    expect(chart).to_have_attribute("aria-valuenow", "0")
    expect(page.get_by_role("figure").first.get_by_role("listitem")).to_have_text(
        ["gpt-4o$0.00", f"{model.name}$0.00"]
    )

    choose(page, "Period", "Last 7 days")
    expect(rows).to_have_count(1)
    with page.expect_download() as downloading:
        button(page, "Export CSV").click()
    with downloading.value.path().open(encoding="utf-8-sig", newline="") as file:
        calls = [row for row in csv.DictReader(file) if row["kind"] == "llm_tokens"]
    assert sorted((row["agent"], row["input_tokens"], row["billing"], row["cost_usd"]) for row in calls) == [
        (f"'{formula}", "1000", "unrated", ""),
        (f"'{formula}", "10000", "rated", "0.12"),
    ]
