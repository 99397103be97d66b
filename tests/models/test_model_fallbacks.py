"""An agent's fallbacks, through the public API. `model` is the first model, and `spare` its fallback."""

import json
from uuid import uuid4

import pytest

from roost.testing import Call, Gate, ScriptedModel, StreamError, Text, Thinking, Usage
from support.attachments import ENABLED, picture
from support.client import FORMATS, error, grant, ok, text_of
from support.forks import fork
from support.scrape import TOKEN, scrape
from support.tenants import other_workspace
from support.usage import rates_set, report

WEATHER = "mcp__crm__get_weather"
AT_ONCE = 0.000001  # a Retry-After that has passed by the next call
LONG = "All work and no play. " * 150


@pytest.fixture
def spare():
    with ScriptedModel(name=f"spare-{uuid4()}", api_key="the-spare-api-key") as scripted:
        yield scripted


def fallback(roost, served_by, format="openai_chat", **model):
    usual = {"format": format, "model": served_by.name, "max_tokens": 4096, "context_window": 200_000}
    return {"model_provider_id": roost.provider(served_by, format)["id"], "model": usual | model}


def reasons(session, type="message_assistant"):
    """Why each model was passed over for the latest event of this type."""
    return [each["code"] for each in session.events(type)[-1]["fallback"]["passed_over"]]


def rebuilt(session):
    replies = session.events("message_assistant")
    return [
        ok(session.client.get(f"{session.path}/events/{each['seq']}/request"))["body"] for each in replies
    ]


def thoughts(request):
    return [entry[1] for entry in request.transcript if entry[0] == "thinking"]


def fill(session, model, turns):
    for _ in range(turns):
        model.reply("Noted.")
        session.ask(LONG)


def summary_or_answer(request):
    return "They repeated a proverb." if "You summarize" in (request.system or "") else "Answered."


def test_an_overload_after_some_text_discards_it_and_the_fallback_replies(roost, model, spare):
    backup = fallback(roost, spare)
    session, gate = roost.chat(model, fallbacks=[backup]), Gate()
    model.reply(Text("Half a tho", gate, StreamError("overloaded")))
    spare.reply("A whole thought.")

    with session.stream(deltas="true") as stream:
        session.send("Think")
        stream.until("delta")
        gate.open()
        assert stream.until("delta")["delta"]["type"] == "discard"
        reply = stream.until("message_assistant")

    assert (text_of(reply), reply["message"]["model"]) == ("A whole thought.", spare.name)
    assert spare.requests[0].transcript == [("user", "Think")]
    (passed,) = reply["fallback"].pop("passed_over")
    assert reply["fallback"] == {
        "index": 0,
        "model_provider_id": backup["model_provider_id"],
        "model": spare.name,
    }
    assert (passed["model"], passed["code"]) == (model.name, "provider_unavailable")
    assert "Half a tho" not in str(session.events())

    model.reply("One failure is not an outage.")
    assert session.ask("Again") == "One failure is not an outage."
    assert "fallback" not in session.events("message_assistant")[-1]
    exported = roost.get(f"{session.path}/export", params={"format": "markdown"}).text
    assert "replies from here" in exported
    assert "first model replies again" in exported


@pytest.mark.parametrize(
    ("status", "words", "code"),
    [
        (429, "Rate limit reached", "provider_rate_limited"),
        (400, "Your credit balance is too low", "provider_quota"),
        (404, "model: scripted-model", "model_not_found"),
    ],
)
def test_a_limit_an_empty_account_and_a_retired_model_fall_back(roost, model, spare, status, words, code):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.fail(status, words)
    spare.reply("Here.")

    assert session.ask("Hello") == "Here."
    assert reasons(session) == [code]
    assert words not in str(session.events())  # a provider's own words can quote a request


@pytest.mark.parametrize(("status", "code"), [(401, "provider_auth"), (400, "provider_refused")])
def test_a_mistake_in_the_first_model_is_not_hidden(roost, model, spare, status, code):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.fail(status)

    assert session.ask_and_fail("Hello")["code"] == code
    assert spare.requests == []


def test_when_all_fail_each_is_retried_and_the_run_reports_both(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    for _ in range(5):
        model.fail(503)
        spare.fail(429)

    failed = session.ask_and_fail("Hello")

    assert (len(model.requests), len(spare.requests)) == (5, 5)
    assert failed["code"] == "provider_unavailable"
    assert f'The fallback "{spare.name}" could not answer either' in failed["error"]


def test_a_broken_fallback_does_not_cost_the_first_model_its_retries(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.fail(503)
    spare.fail(401)
    model.reply("Back.")

    assert session.ask("Hello") == "Back."
    assert len(spare.requests) == 1


def test_deleted_providers_are_passed_over(roost, model, spare):
    first, gone = roost.provider(model), fallback(roost, model)
    session = roost.chat(model, provider=first, fallbacks=[gone, fallback(roost, spare)])
    for provider_id in (first["id"], gone["model_provider_id"]):
        ok(roost.delete(f"/v1/model-providers/{provider_id}"))
    spare.reply("Here.")

    assert session.ask("Hello") == "Here."
    assert reasons(session) == ["provider_missing", "provider_missing"]


@pytest.mark.parametrize("other", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_in_a_tool_loop_each_model_gets_back_only_its_own_thinking(roost, model, spare, mcp, first, other):
    session = roost.chat(model, first, mcp=[grant(mcp)], fallbacks=[fallback(roost, spare, other)])
    model.reply(Thinking("First's plan"), Call(WEATHER, {"city": "Oslo"}))
    model.fail(503)
    spare.reply(Thinking("Spare's plan"), Call(WEATHER, {"city": "Rome"}))
    model.reply(Thinking("First's second plan"), Call(WEATHER, {"city": "Lima"}))
    model.fail(503)
    spare.reply("Done.")

    assert session.ask("Weather?") == "Done."

    assert len(mcp.calls) == 3
    assert thoughts(model.requests[-1]) == ["First's plan", "First's second plan"]
    assert [thoughts(each) for each in spare.requests] == [[], ["Spare's plan"]]
    assert "Spare's" not in json.dumps(model.requests[-1].body)
    assert "First's" not in json.dumps(spare.requests[-1].body)
    answered = (model.requests[0], spare.requests[0], model.requests[2], spare.requests[1])
    assert rebuilt(session) == [each.body for each in answered]

    forked = fork(session, session.events("message_assistant")[-1])
    model.reply("In the fork.")
    forked.ask("More")
    assert thoughts(model.requests[-1]) == ["First's plan", "First's second plan"]
    assert rebuilt(forked)[:4] == rebuilt(session)


def test_a_model_that_wants_the_loop_to_begin_with_thinking_goes_on_without(roost, model, spare, mcp):
    thinking = {"thinking": {"type": "enabled", "budget_tokens": 1024}}
    session = roost.chat(model, model=thinking, mcp=[grant(mcp)], fallbacks=[fallback(roost, spare)])
    model.fail(503)
    spare.reply(Call(WEATHER, {"city": "Rome"}, id="call_1__thought__" + "c2lnbmVk" * 20))
    model.fail(
        400, "When `thinking` is enabled, a final `assistant` message must start with a thinking block"
    )
    model.reply("Sunny.")
    model.reply("Thinking again.")

    assert session.ask("Weather?") == "Sunny."
    session.ask("Thanks")

    assert [each.body["thinking"]["type"] for each in model.requests[2:]] == ["disabled", "enabled"]
    assert "c2lnbmVk" not in json.dumps(model.requests[2].body)
    assert rebuilt(session)[1] == model.requests[2].body


def test_a_fallback_that_refuses_its_thinking_leaves_the_first_models_alone(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare, "anthropic")])
    model.reply(Thinking("First's"), "One.")
    model.fail(429, retry_after=AT_ONCE)
    spare.reply(Thinking("Spare's"), "Two.")
    model.fail(429, retry_after=AT_ONCE)
    spare.fail(400, "messages.3.content.0: Invalid `signature` in `thinking` block")
    spare.reply("Three.")
    model.reply("Four.")

    assert [session.ask("Count") for _ in range(4)] == ["One.", "Two.", "Three.", "Four."]
    assert [thoughts(each) for each in spare.requests] == [[], ["Spare's"], []]
    assert thoughts(model.requests[-1]) == ["First's"]


@pytest.mark.one_server
def test_an_outage_is_remembered_for_the_workspace_until_the_key_changes(roost, model, spare):
    provider = roost.provider(model)
    agent = roost.agent(model, provider=provider, fallbacks=[fallback(roost, spare)])
    spare.respond = lambda _: "Spare."
    model.fail(503)
    model.fail(503)

    sessions = [roost.session(agent) for _ in range(4)]
    assert [each.ask("Hello") for each in sessions] == ["Spare."] * 4
    assert len(model.requests) == 2
    assert reasons(sessions[-1]) == ["provider_unavailable"]

    model.respond = lambda _: "First."
    assert roost.chat(model, provider=provider).ask("With no fallbacks") == "First."
    team = other_workspace(roost)
    assert team.chat(model, fallbacks=[fallback(team, spare)]).ask("Hello") == "First."
    assert sessions[0].ask("Hello") == "Spare."
    ok(roost.patch(f"/v1/model-providers/{provider['id']}", json={"api_key": model.api_key}))
    assert sessions[0].ask("Hello") == "First."


@pytest.mark.one_server
def test_one_call_at_a_time_probes_a_model_that_is_down(own_roost, model, spare):
    roost = own_roost(model_probe_secs=AT_ONCE, metrics_token=TOKEN)
    agent = roost.agent(model, fallbacks=[fallback(roost, spare)])
    stopped, probing, other = (roost.session(agent) for _ in range(3))
    spare.respond, model.respond = lambda _: "Spare.", lambda _: "First."
    model.fail(402)
    assert other.ask("Hello") == "Spare."

    model.reply(abandoned := Gate(), "Never read.")
    stopped.send("Hello")
    abandoned.wait_reached()
    stopped.cancel()
    abandoned.wait_abandoned()
    model.reply(gate := Gate(), "Back.")
    probing.send("Hello")
    gate.wait_reached()
    assert other.ask("Meanwhile") == "Spare."
    gate.open()
    probing.wait("run_completed")

    assert other.ask("Afterwards") == "First."
    assert scrape(roost)["roost_model_fallbacks_total", "provider_quota"] == 2


def test_a_model_that_is_down_is_still_asked_when_no_other_answers(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.fail(402)
    spare.reply("Spare.")
    session.ask("Hello")
    spare.fail(402)
    model.reply("Paid up.")

    assert session.ask("Again") == "Paid up."


def test_a_smaller_fallback_gets_summaries_but_not_for_a_single_failure(roost, model, spare):
    spare.context_window, spare.respond = 4000, summary_or_answer
    session = roost.chat(model, fallbacks=[fallback(roost, spare, context_window=4000, max_tokens=500)])
    fill(session, model, 12)
    model.fail(503)
    model.reply("Only a hiccup.")
    assert session.ask("Go on") == "Only a hiccup."
    assert spare.requests == []

    model.fail(402)
    assert session.ask("Go on") == "Answered."

    assert len(session.events("context_compacted")) > 3
    assert reasons(session, "context_compacted") == ["provider_quota"]
    assert not session.events("context_trimmed")
    assert rebuilt(session)[-1] == spare.requests[-1].body


def test_a_smaller_fallback_is_passed_over_for_one_that_has_room(roost, model, spare):
    small = fallback(roost, spare, context_window=2000, max_tokens=500)
    session = roost.chat(model, fallbacks=[small, fallback(roost, spare)])
    fill(session, model, 3)
    model.fail(402)
    spare.reply("Here.")

    assert session.ask("Go on") == "Here."
    assert reasons(session) == ["provider_quota", "context_overflow"]
    assert not session.events("compaction_started")


def test_a_message_is_never_cut_for_a_smaller_fallback(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare, context_window=2000, max_tokens=500)])
    model.fail(402)

    failed = session.ask_and_fail(LONG * 5)

    assert (failed["code"], spare.requests) == ("provider_quota", [])
    assert "too long" in failed["error"]
    model.reply("Read it all.")
    session.ask("Now?")
    assert model.requests[-1].transcript[0] == ("user", LONG * 5)


def test_a_larger_fallback_summarizes_so_that_the_first_model_still_has_room(roost, model, spare):
    small = {"context_window": 4000, "max_tokens": 500}
    session = roost.chat(model, model=small, fallbacks=[fallback(roost, spare)])
    model.fail(402)
    spare.respond = summary_or_answer

    assert [session.ask(LONG) for _ in range(5)] == ["Answered."] * 5
    assert reasons(session, "context_compacted") == ["provider_quota"]


def test_a_fallback_that_cannot_see_is_the_last_choice_for_an_image(roost, model, spare):
    blind = fallback(roost, spare, image_input="unsupported")
    session = roost.chat(model, attachments=ENABLED, fallbacks=[blind, fallback(roost, spare)])
    model.fail(402)
    spare.reply("A cat.")
    session.ask("Look", session.upload("cat.png", picture()))
    assert reasons(session) == ["provider_quota", "images_unsupported"]
    assert "image" in [entry[0] for entry in spare.requests[0].transcript]

    spare.fail(402)
    spare.reply("I cannot see it.")
    assert session.ask("And this?", session.upload("dog.png", picture())) == "I cannot see it."
    assert session.events("message_assistant")[-1]["fallback"]["index"] == 0
    assert "image" not in [entry[0] for entry in spare.requests[-1].transcript]
    assert "could not take it" in str(spare.requests[-1].transcript)


def test_a_fallback_is_priced_and_budgeted_as_itself(roost, model, spare):
    unpriced, priced = fallback(roost, spare, model=f"unpriced-{uuid4()}"), fallback(roost, spare)
    model.name = f"first-{uuid4()}"
    session = roost.chat(model, fallbacks=[unpriced, priced])
    ok(roost.as_user().put(f"{session.path}/budget", json={"cost": 3000}))
    model.fail(402)
    spare.reply("Here.", Usage(input=1000, output=0))
    rates = (
        {"kind": "llm_tokens", "model": name, "per_million_tokens": {"input": price, "output": price}}
        for name, price in ((model.name, 10**6), (spare.name, 3 * 10**6))
    )

    with rates_set(roost, *rates):
        session.ask("Hello")
        assert session.ask_and_fail("Again")["code"] == "budget_reached"

    assert reasons(session) == ["provider_quota", "rate_missing"]
    rows = report(roost.as_user(), group_by=["model", "model_provider_id"], session_id=session.id)
    assert [row["cost"] for row in rows if priced["model_provider_id"] in str(row)] == [3000]


def test_a_replay_falls_back_and_says_so(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.reply("First.")
    session.ask("Hello")
    model.fail(503)
    spare.reply("Spare.")

    replay = type(session)(roost, ok(roost.post(f"{session.path}/replays", json={})))

    assert replay.wait("message_assistant")["fallback"]["model"] == spare.name


def test_a_token_for_messages_is_not_told_of_the_fallback(roost, model, spare):
    session = roost.chat(model, fallbacks=[fallback(roost, spare)])
    model.fail(503)
    spare.reply("Here.")
    session.ask("Hello")
    token = ok(roost.post(f"{session.path}/tokens", json={"scopes": ["read_messages"]}))["session_token"]

    shown = str(ok(roost.as_token(token).get(f"{session.path}/events")))

    assert "Here." in shown
    assert "fallback" not in shown


def test_fallbacks_are_checked_at_publish(roost, model, spare):
    first, good = fallback(roost, model), fallback(roost, spare)
    versions = f"/v1/agents/{ok(roost.post('/v1/agents', json={'name': 'Checked'}))['id']}/versions"
    mistakes = {
        "fallbacks[1].model_provider_id: this workspace has no": fallback(other_workspace(roost), spare),
        'fallbacks[1].model.format: must be "openai_chat"': good
        | {"model": good["model"] | {"format": "anthropic"}},
        "fallbacks[1]: the agent already uses": first,
    }

    for words, wrong in mistakes.items():
        for path in (versions, "/v1/config-checks"):
            refused = roost.post(path, json=first | {"fallbacks": [good, wrong]})
            assert error(refused, 400)["message"].startswith(words)
    assert "fallbacks" not in ok(roost.post(versions, json=first | {"fallbacks": []}))["config"]
    (kept,) = ok(roost.post(versions, json=first | {"fallbacks": [good]}))["config"]["fallbacks"]
    assert kept["model_provider_id"] == good["model_provider_id"]
