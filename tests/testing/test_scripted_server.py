import asyncio
from http.client import IncompleteRead

import aiohttp
import pytest

from roost.testing import Call, Cut, Gate, Raw, ScriptedModel, Text
from support.scripted import HI, PATHS, accepted, answer, refused, send

every_format = pytest.mark.parametrize("wire", PATHS)


def read_until(response, wanted):
    seen = b""
    while wanted not in seen:
        piece = response.read1()
        assert piece, seen
        seen += piece
    return seen


@every_format
def test_a_gate_holds_a_call_between_its_pieces(model, wire):
    gate = Gate()
    model.reply(Call("find", '{"q": "early', gate, 'belated"}'))
    with send(model, wire, stream=True).getresponse() as response:
        gate.wait_reached()
        assert b"belated" not in read_until(response, b"early")
        gate.open()
        assert b"belated" in response.read()


def test_a_gate_tells_when_the_client_leaves(model):
    gate = Gate()
    model.reply(gate, "unheard")
    with send(model, "anthropic", stream=True).getresponse():
        gate.wait_reached()
        with pytest.raises(TimeoutError):
            gate.wait_abandoned(timeout=0)
    gate.wait_abandoned()


async def test_one_gate_holds_many_replies_of_an_async_test(model):
    gate = Gate()
    model.respond = lambda request: [gate, request.transcript[0][1].upper()]
    model.api_key = ""
    url = model.base_url("openai_responses") + "/responses"
    async with aiohttp.ClientSession() as http:
        bodies = [{"model": model.name, "input": f"word{i}", "stream": True} for i in range(20)]
        responses = await asyncio.gather(*(http.post(url, json=body) for body in bodies))
        gate.open()
        for i, response in enumerate(responses):
            assert f'"WORD{i}"' in await response.text()


def test_leaving_the_block_drops_replies_that_are_held():
    gate = Gate()
    with ScriptedModel() as model:
        model.reply(gate, "unheard")
        response = send(model, "anthropic", stream=True).getresponse()
        gate.wait_reached()
    gate.open()
    with response, pytest.raises((IncompleteRead, ConnectionError)):
        response.read()


def test_a_failure_can_wait_at_a_gate_and_have_any_body(model):
    gate = Gate()
    model.fail(502, body="<h1>Bad gateway</h1>", headers={"Content-Type": "text/html"}, gate=gate)
    connection = send(model, "openai_chat")
    gate.wait_reached()
    gate.open()
    with connection.getresponse() as response:
        assert (response.status, response.headers["content-type"]) == (502, "text/html")
        assert response.read() == b"<h1>Bad gateway</h1>"


@every_format
def test_a_cut_drops_the_connection_after_what_came_before(model, wire):
    model.reply(Text("early", Cut(), "belated"))
    with send(model, wire, stream=True).getresponse() as response, pytest.raises(IncompleteRead) as caught:
        response.read()
    assert b"early" in caught.value.partial.split(b"\n\n")[-2]


@every_format
def test_a_clean_cut_ends_the_body_with_no_closing_events(model, wire):
    model.reply(Text("early", Cut(clean=True), "belated"))
    with send(model, wire, stream=True).getresponse() as response:
        assert b"early" in response.read().split(b"\n\n")[-2]


def test_raw_events_are_sent_alone_and_unchanged(model):
    model.reply(Raw({"a": "\ud83d"}, event="odd"), Raw(b": comment\r\n"), Raw("[DONE]"))
    with send(model, "openai_chat", stream=True).getresponse() as response:
        assert response.read() == b'event: odd\ndata: {"a":"\\ud83d"}\n\n: comment\r\ndata: [DONE]\n\n'


def test_call_ids_are_fresh_unless_chosen(model):
    model.reply(Call("a"), Call("a"), Call("a", id="same"), Call("a", id="same"), Call("a", id=""))
    ids = [call["id"] for call in accepted(model, "openai_chat")["choices"][0]["message"]["tool_calls"]]
    assert ids[0] != ids[1]
    assert ids[2:] == ["same", "same", ""]


@every_format
def test_a_refused_request_uses_up_no_reply(model, wire):
    model.reply("kept")
    assert "key" in refused(model, wire, {"authorization": "Bearer wrong"}, status=401)
    assert refused(model, wire, {"authorization": None}, status=401)
    assert "colour" in refused(model, wire, colour="red")
    assert "kept" in str(accepted(model, wire))
    assert len(model.requests) == 4


@pytest.mark.parametrize(
    ("wire", "status"), [("anthropic", 404), ("openai_responses", 400), ("openai_chat", 404)]
)
def test_an_unknown_model_is_refused(model, wire, status):
    assert "other" in refused(model, wire, status=status, model="other")


@every_format
@pytest.mark.parametrize("messages", [[], None, [1], [{}], [{"role": "user", "content": [{"type": []}]}]])
def test_a_malformed_request_is_refused(model, wire, messages):
    model.reply("unheard")
    assert refused(model, wire, **{"input" if wire == "openai_responses" else "messages": messages})


def test_half_a_surrogate_pair_is_not_json(model):
    assert "not valid JSON" in refused(model, "anthropic", messages=[HI | {"content": "\ud83d"}])


def test_a_refusal_that_the_test_ignores_fails_it():
    with pytest.raises(AssertionError, match="No reply is queued"), ScriptedModel() as model:
        answer(model, "anthropic")


def test_a_fault_in_respond_is_reported(model):
    model.respond = lambda request: 1 / 0
    assert "ZeroDivisionError" in refused(model, "anthropic")


def test_a_mistake_in_a_script_is_raised_where_it_is_made(model):
    with pytest.raises(TypeError, match="cannot be part of a reply"):
        model.reply(["a", "b"])
    with pytest.raises(TypeError, match="cannot stand inside Text"):
        model.reply(Text(Call("find")))


@pytest.mark.parametrize(
    ("wire", "sign"),
    [
        ("anthropic", "prompt is too long: 11 tokens > 10 maximum"),
        ("openai_responses", "context_length_exceeded"),
        ("openai_chat", "context_length_exceeded"),
    ],
)
def test_a_request_past_the_context_window_overflows_and_is_no_refusal(wire, sign):
    key = "input" if wire == "openai_responses" else "messages"
    with ScriptedModel(context_window=10) as model:
        model.reply("fits")
        status, body = answer(model, wire, **{key: [HI | {"content": "x" * 41}]})
        assert status == 400
        assert sign in str(body)
        accepted(model, wire, **{key: [HI | {"content": "x" * 40}]})


def test_a_rule_answers_400_without_using_up_a_reply_or_failing_the_test(model):
    model.rule = lambda request: "No seeds here." if "seed" in request.body else None
    model.reply("Hi")

    status, body = answer(model, "openai_chat", seed=1)

    assert (status, body["error"]["message"], model.refusals) == (400, "No seeds here.", [])
    assert accepted(model, "openai_chat")["choices"][0]["message"]["content"] == "Hi"
