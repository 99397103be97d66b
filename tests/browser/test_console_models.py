"""An agent's model settings and fallbacks, and what a conversation says about its model."""

import re

import orjson
import pytest
from playwright.sync_api import expect

from roost.testing import ScriptedModel, Stop
from support.browser import button, choose, dialog, message_box, replies, say, visit
from support.client import ok
from support.mcp_server import Loopback


@pytest.fixture
def spare():
    with ScriptedModel(name="spare-model") as scripted:
        yield scripted


def newest_config(roost, agent):
    return ok(roost.get(f"/v1/agents/{agent['id']}/versions"))["items"][0]["config"]


def publish(page, version):
    button(page, "Publish").click()
    expect(page.get_by_text(f"New Sessions use v{version}")).to_be_visible()


def fallback(roost, served_by, **settings):
    model = {"format": "openai_chat", "model": served_by.name, "max_tokens": 4096, "context_window": 100_000}
    return {"model_provider_id": roost.provider(served_by, "openai_chat")["id"], "model": model | settings}


def test_settings_are_tested_and_published_with_fallbacks_in_order(page, roost, model, spare):
    model.context_window = 50_000
    earlier = fallback(roost, spare, temperature=1.0, extra_body={"seed": 2**53 - 1})
    later = roost.provider(spare, "openai_responses", display_name="Last resort")
    agent = roost.agent(model, "anthropic", fallbacks=[earlier])
    before = newest_config(roost, agent)
    visit(page, roost, f"/agents/{agent['id']}")
    first = page.get_by_role("region", name="Model", exact=True)

    first.get_by_label("Context window").fill("")
    button(first, "Sampling and extra parameters").click()
    first.get_by_label("Temperature").fill("1.5")
    button(first, "Test these settings").click()
    expect(first.get_by_label("Temperature")).to_have_accessible_description(re.compile("number from 0 to 1"))
    first.get_by_label("Temperature").fill("０.２")
    extra = first.get_by_label("Extra parameters (JSON)")
    extra.fill('{"stream": false}')
    button(page, "Publish").click()
    expect(extra).to_have_accessible_description(re.compile('must not have "stream"'))
    extra.fill('{"stop_sequences": ["END"]}')
    model.reply("OK")
    button(first, "Test these settings").click()
    expect(first.get_by_role("status")).to_have_text(f"{model.name} answered")
    sent = model.requests[-1].body
    assert (sent["temperature"], sent["stop_sequences"], len(sent["tools"])) == (0.2, ["END"], 1)

    button(page, "Add a fallback model").click()
    added = page.get_by_role("article", name="Fallback 2")
    added.get_by_role("button", name="Choose… Provider").click()
    page.get_by_role("option", name="Last resort").click()
    added.get_by_role("combobox", name="Model").fill(spare.name)
    page.keyboard.press("Tab")
    button(page, "Publish").click()
    window = added.get_by_label("Context window")
    expect(window).to_have_accessible_description(re.compile("the provider does not say"))
    window.fill("32000")
    button(page, "Move Fallback 2 up").click()
    button(page, "Review").click()
    expect(dialog(page)).to_contain_text("0.2")
    button(dialog(page), "Publish").click()
    expect(page.get_by_text("New Sessions use v2")).to_be_visible()

    after = newest_config(roost, agent)
    changed = {"context_window": 50_000, "temperature": 0.2, "extra_body": {"stop_sequences": ["END"]}}
    assert after["model"] == before["model"] | changed
    assert after["fallbacks"][0]["model_provider_id"] == later["id"]
    assert after["fallbacks"][1:] == before["fallbacks"]


def test_the_choices_follow_the_models_list_and_no_setting_is_dropped(page, roost, model):
    yes, no = {"supported": True}, {"supported": False}
    thinking = {"supported": True, "types": {"adaptive": yes, "enabled": no, "disabled": no}}
    listed = {"id": model.name, "capabilities": {"thinking": thinking, "effort": yes | {"low": yes}}}

    async def lists(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": orjson.dumps({"data": [listed]})})

    with Loopback(lists, lifespan="off") as server:
        provider = roost.provider(model, base_url=f"http://127.0.0.1:{server.port}")
        settings = {"thinking": {"type": "adaptive", "display": "updates"}, "effort": "max", "top_p": 1.0}
        agent = roost.agent(model, provider=provider, model=settings)
        before = newest_config(roost, agent)
        visit(page, roost, f"/agents/{agent['id']}")

        expect(page.get_by_text("this model does not take this")).to_be_visible()
        expect(page.get_by_label("Top P")).to_have_value("1.0")
        button(page, "Adaptive Thinking").click()
        expect(page.get_by_role("option")).to_have_text(["The model's default", "Adaptive"])
        page.get_by_role("option", name="Adaptive").click()
        choose(page, "Reasoning effort", "Low")
        expect(page.get_by_text("this model does not take this")).to_be_hidden()
        publish(page, 2)

    assert newest_config(roost, agent) == before | {"model": before["model"] | {"effort": "low"}}


def test_a_conversation_gives_a_refusals_reason_and_names_a_fallback(page, roost, model, spare):
    visit(page, roost, roost.chat(model, fallbacks=[fallback(roost, spare)]))
    model.reply(Stop("refusal", "cyber", "It could enable an attack (or two)."))
    say(page, "First")
    expect(page.get_by_text("Reason given: cyber: It could enable an attack (or two).")).to_be_visible()

    model.fail(402)
    spare.reply("From the spare.")
    say(page, "Second")
    expect(replies(page)).to_have_text("From the spare.")
    button(page, "Written by the fallback model spare-model").click()
    expect(page.get_by_text(f"{model.name}: The model provider's quota is used up")).to_be_visible()


@pytest.mark.parametrize(("zone", "kept"), [("Asia/Tokyo", "Asia/Tokyo"), ("Etc/Unknown", "UTC")])
def test_a_session_starts_in_the_browsers_time_zone_if_the_server_knows_it(page, roost, model, zone, kept):
    page.add_init_script(f"""
        const {{ resolvedOptions }} = Intl.DateTimeFormat.prototype;
        Intl.DateTimeFormat.prototype.resolvedOptions = function () {{
            return {{ ...resolvedOptions.call(this), timeZone: "{zone}" }};
        }};
    """)
    visit(page, roost, f"/sessions/new?agent={roost.agent(model)['id']}")
    button(page, "Start Session").click()
    expect(message_box(page)).to_be_visible()

    created = ok(roost.get(f"/v1/sessions/{page.url.rpartition('/')[2]}/events?order=asc"))["items"][0]
    assert (created["type"], created["timezone"]) == ("session_created", kept)
