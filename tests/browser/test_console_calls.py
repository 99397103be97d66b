"""Tool calls, approvals, and the Event tab."""

import json
import re

import pytest
from playwright.sync_api import expect

from roost.testing import Call
from support.browser import NAME, button, call_card, replies, say, status, visit
from support.client import grant, ok

BIG = 2**53 + 1


@pytest.fixture
def session(roost, model, mcp):
    return roost.chat(model, mcp=[grant(mcp, deploy="require_approval")])


def deploy(target="production", **more):
    return Call("mcp__crm__deploy", {"target": target, **more})


def test_a_call_shows_its_name_source_and_outcome(page, roost, model, session):
    model.reply(Call("mcp__crm__get_weather", {"city": "Kyoto"}), Call("mcp__crm__fail", {}))
    model.reply("Done.")
    visit(page, roost, session)
    say(page, "Try both")
    expect(replies(page)).to_have_text("Done.")
    expect(call_card(page, "get_weather")).to_have_text(
        re.compile(r"^get_weatherMCP server · crmKyotoCompleted[\d.]+ (ms|sec)$")
    )
    expect(call_card(page, "fail")).to_have_text(re.compile(r"^failMCP server · crmFailed[\d.]+ (ms|sec)$"))


def test_an_opened_call_shows_its_arguments_result_and_images(page, roost, model, session):
    model.reply(Call("mcp__crm__get_weather", {"city": "京都"}), Call("mcp__crm__picture", {}))
    model.reply("Done.")
    session.ask("Look outside")
    visit(page, roost, session)

    call_card(page, "get_weather").click()
    expect(call_card(page, "get_weather")).to_contain_text("Argumentscity京都ResultIt is sunny in 京都.")
    call_card(page, "picture").click()
    expect(page.get_by_alt_text("Image shown to the model")).to_have_js_property("naturalWidth", 48)


def test_a_gated_call_waits_until_it_is_allowed(page, roost, model, mcp, session):
    model.reply(deploy())
    model.reply("It is live.")
    visit(page, roost, session)
    say(page, "Ship it")
    card = call_card(page, "deploy")
    expect(card).to_contain_text("Awaiting approval")
    expect(status(page)).to_have_text("Needs approval")
    page.reload()
    expect(card).to_contain_text("targetproduction")
    assert mcp.calls == []

    button(card, "Allow").click()
    expect(replies(page)).to_have_text("It is live.")
    expect(card).to_contain_text("Completed")
    expect(card).to_contain_text(f"Allowed by {NAME}")
    assert mcp.calls == [("deploy", {"target": "production"})]
    assert model.requests[1].transcript[-1] == ("result", "Deployed to production.")


def test_a_denial_is_not_a_failure_and_the_model_reads_its_reason(new_page, roost, model, mcp, session):
    model.reply(deploy(notes="長い説明\n" * 60))
    model.reply("承知しました。")
    page = new_page(locale="ja-JP", viewport={"width": 375, "height": 667}, is_mobile=True, has_touch=True)
    visit(page, roost, session)
    page.get_by_role("textbox", name="メッセージ").fill("リリースして")
    button(page, "送信").tap()
    expect(page.get_by_text("承認待ち")).to_be_visible()
    expect(button(page, "許可")).to_be_in_viewport()
    expect(page.get_by_text("deploy", exact=True)).to_be_in_viewport()

    button(page, "拒否…").tap()
    page.get_by_label("理由").fill("金曜日なので")
    button(page, "拒否").tap()
    expect(page.get_by_text("承知しました。")).to_be_visible()
    expect(page.get_by_role("article").filter(has_text="拒否済み")).to_contain_text(
        re.compile(f"拒否：{NAME}.*金曜日なので")
    )
    assert "金曜日なので" in model.requests[1].transcript[-1][1]
    assert mcp.calls == []

    page.get_by_role("link", name="Session 一覧に戻る").tap()
    button(page, "メニュー").tap()
    page.get_by_role("dialog").get_by_role("link", name="Session 一覧").tap()
    expect(page.get_by_role("dialog")).to_be_hidden()


def test_an_approval_shows_exactly_what_will_run(page, roost, model, mcp, session):
    target = "stag\u200bing\u202enoitcudorp\U000e0041"
    steps = [{"run": "make\nrm\u200b -r", "env": {}}, [[[[["deep\u202e"]]]]], None]
    model.reply(deploy(target, account=BIG, steps=steps))
    model.reply("Done.")
    visit(page, roost, session)
    say(page, "Ship it")
    values = call_card(page, "deploy").get_by_role("definition")
    expect(values.nth(0)).to_have_text("stagU+200BingU+202EnoitcudorpU+E0041")
    expect(values.nth(1)).to_have_text(str(BIG))
    expect(values.nth(2)).to_have_text('runmake rmU+200B -renv{}[ [ [ "deepU+202E" ] ] ]null')

    button(page, "Allow").click()
    expect(replies(page)).to_have_text("Done.")
    assert mcp.calls == [("deploy", {"target": target, "account": BIG, "steps": steps})]


def test_the_second_half_of_a_double_click_allows_nothing(page, roost, model, mcp, session):
    model.reply(deploy("staging"), deploy("production"))
    visit(page, roost, session)
    say(page, "Ship both")
    staging, production = call_card(page, "deploy").first, call_card(page, "deploy").last
    expect(button(page, "Allow")).to_have_count(2)

    button(production, "Allow").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    button(staging, "Allow").press("Enter")
    expect(staging).to_contain_text("Completed")
    expect(production).to_contain_text("Awaiting approval")
    assert mcp.calls == [("deploy", {"target": "staging"})]


def test_stopping_voids_an_open_approval(page, roost, model, session):
    model.reply(deploy())
    visit(page, roost, session)
    say(page, "Ship it")
    expect(button(page, "Allow")).to_be_visible()
    button(page, "Stop").click()
    expect(call_card(page, "deploy")).to_contain_text("Not run")
    expect(button(page, "Allow")).to_be_hidden()


def test_the_event_tab_lists_the_log_and_opens_each_event_as_the_api_sends_it(page, roost, model, session):
    model.reply(deploy(account=BIG))
    model.reply("Done.")
    visit(page, roost, session)
    page.get_by_role("link", name="Event", exact=True).click()
    expect(page).to_have_url(f"{roost.url}/sessions/{session.id}/events")
    session.send("Ship it")
    session.allow(session.wait("approval_requested"))
    session.wait_for_end()

    events = session.events()
    rows = page.get_by_role("article")
    expect(rows).to_contain_text([f"{event['seq']}{event['type']}" for event in events])
    expect(rows).to_have_count(len(events))
    for event in events:
        row = rows.filter(has=page.get_by_text(str(event["seq"]), exact=True))
        row.get_by_role("button", expanded=False).first.click()
        assert row.locator("pre").text_content() == json.dumps(event, indent=2)
        row.get_by_role("button", expanded=True).click()
    assert str(BIG) in json.dumps(events)


def test_an_apps_call_shows_its_wait_and_its_failure_and_the_agent_renames_the_session(page, roost, model):
    session = roost.chat(model, builtin={"session_display_name": {"when": "empty"}})
    zoom = {"name": "zoom", "description": "Zooms.", "parameters": {"type": "object"}}
    joining = {"name": "map", "lifetime": {"type": "never"}, "tools": [zoom]}
    app = f"{session.path}/clients/{ok(roost.post(f'{session.path}/clients', json=joining))['id']}"
    model.reply(Call("builtin__session_display_name__set", {"display_name": "Kyoto trip"}))
    model.reply(Call("client__map__zoom", {}))
    model.reply("The map has gone.")
    visit(page, roost, session)
    expect(page.get_by_text("Start the conversation")).to_be_visible()
    say(page, "Zoom in")

    expect(call_card(page, "zoom")).to_have_text("zoomApp · mapWaiting for the app")
    expect(page.get_by_role("heading", level=1)).to_have_text("Kyoto trip")
    expect(call_card(page, "set")).to_contain_text("Roost")
    ok(roost.post(f"{app}/calls/{session.wait('client_tool_dispatched')['call_id']}/ack"))
    expect(call_card(page, "zoom")).to_contain_text("Running")
    ok(roost.delete(app), 204)
    expect(call_card(page, "zoom")).to_contain_text(re.compile("Failed.*The app left before it answered."))

    page.get_by_role("link", name="Event", exact=True).click()
    expect(page.get_by_role("button", name="client_registered")).to_contain_text("map · zoom")
    expect(page.get_by_role("button", name="client_tool_failed")).to_contain_text("client_gone")
