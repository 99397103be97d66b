"""An app joins a session, and runs tools of its own."""

import pytest

from roost.testing import Call, Gate, ScriptedModel, Text
from support.client import FORMATS, error, ok, text_of

NEVER = {"type": "never"}


def tool(name):
    return {
        "name": name,
        "description": "Does it.",
        "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
    }


class App:
    def __init__(self, session, name="page", lifetime=NEVER, tools=("zoom",)):
        self.session, self.http = session, session.client
        body = {"name": name, "lifetime": lifetime, "tools": list(map(tool, tools))}
        self.registered = ok(self.http.post(f"{session.path}/clients", json=body), 201)
        self.path = f"{session.path}/clients/{self.registered['id']}"

    def called(self, model):
        """Has the model call `zoom`, and gives the dispatch."""
        model.reply(Call("client__page__zoom", {"n": 2}))
        model.reply("Done.")
        self.session.send("Zoom")
        return self.session.wait("client_tool_dispatched")

    def ack(self, call):
        return self.http.post(f"{self.path}/calls/{call['call_id']}/ack")

    def answer(self, call, text="Zoomed", **more):
        return self.http.post(f"{self.path}/calls/{call['call_id']}/result", json={"text": text, **more})

    def offer(self, *tools):
        return self.http.put(f"{self.path}/tools", json={"tools": list(map(tool, tools))})


def offered(request):
    return [each["name"] for each in request.body.get("tools", [])]


@pytest.mark.both_databases
@pytest.mark.on_cluster
def test_a_call_is_dispatched_acked_and_answered_once(roost, model):
    session = roost.chat(model)
    app, other = App(session), App(session, "other", tools=())
    call = app.called(model)
    assert (call["client_id"], call["tool"], call["arguments"]) == (app.registered["id"], "zoom", {"n": 2})
    error(other.ack(call), 404)
    error(other.answer(call), 404)

    assert ok(app.ack(call), 200) == ok(app.ack(call), 200) == session.events("client_tool_acked")[0]
    ok(app.answer(call), 204)

    session.wait("run_completed")
    assert model.requests[1].transcript[-1][:2] == ("result", "Zoomed")
    error(app.ack(call), 409)
    error(app.answer(call), 409)


def test_tools_replaced_in_a_run_reach_its_next_model_call(roost, model):
    app = App(roost.chat(model))
    call = app.called(model)

    assert ok(app.offer("pan"))["type"] == "client_tools_updated"
    ok(app.answer(call, "No map", is_error=True))

    assert app.session.wait("tool_result")["is_error"]
    app.session.wait("run_completed")
    assert list(map(offered, model.requests)) == [["client__page__zoom"], ["client__page__pan"]]


def test_a_tool_removed_while_the_model_writes_is_not_dispatched(roost, model):
    app = App(roost.chat(model))
    model.reply(Text("On it", writing := Gate()), Call("client__page__zoom"))
    model.reply("Sorry.")
    app.session.send("Zoom")
    writing.wait_reached()

    ok(app.offer("pan"))
    writing.open()

    assert text_of(app.session.wait("tool_result")).endswith("Its tools are now: pan.")
    app.session.wait("run_completed")
    assert app.session.events("client_tool_dispatched") == []


def test_leaving_fails_the_open_calls_and_spends_the_name(roost, model):
    app = App(roost.chat(model))
    call = app.called(model)

    ok(roost.delete(app.path), 204)

    assert app.session.wait("client_left")["reason"] == "departed"
    assert app.session.wait("client_tool_failed")["reason"] == "client_gone"
    app.session.wait("run_completed")
    error(app.answer(call), 409)
    for gone in (roost.delete(app.path), roost.post(f"{app.path}/ping"), app.offer("pan")):
        error(gone, 404)
    assert [App(app.session).registered["name"] for _ in range(2)] == ["page-2", "page-3"]


def test_stop_fails_the_open_calls(roost, model):
    app = App(roost.chat(model))
    call = app.called(model)

    app.session.cancel()

    assert app.session.types()[-3:] == ["client_tool_failed", "tool_result", "run_cancelled"]
    assert app.session.events("client_tool_failed")[0]["reason"] == "run_gone"
    error(app.answer(call), 409)


@pytest.mark.parametrize("late", ["ack", "result"])
def test_an_app_that_does_not_answer_in_time_fails_its_call(own_roost, model, late):
    app = App(own_roost(**{f"app_{late}_timeout_secs": 0.01}).chat(model))
    call = app.called(model)
    if late == "result":
        ok(app.ack(call))

    assert app.session.wait("client_tool_failed")["reason"] == f"{late}_timeout"
    assert "Outcome unknown" in text_of(app.session.wait("tool_result"))
    app.session.wait("run_completed")
    error(app.answer(call), 409)


def test_an_app_that_stops_pinging_lapses(roost, model):
    app = App(roost.chat(model), lifetime={"type": "ttl", "data": {"seconds": 5}})
    lasting = App(app.session, "lasting")
    app.called(model)
    assert ok(roost.post(f"{app.path}/ping"))["expires_at"] > app.registered["expires_at"]

    assert app.session.wait("client_left")["reason"] == "timed_out"

    assert app.session.wait("client_tool_failed")["reason"] == "client_gone"
    app.session.wait("run_completed")
    error(roost.post(f"{app.path}/ping"), 404)
    assert ok(roost.post(f"{lasting.path}/ping")) == {"expires_at": None}


def test_a_dispatched_call_outlives_a_crash_and_is_not_dispatched_again(own_roost, model):
    roost = own_roost()
    app = App(roost.chat(model))
    call = app.called(model)
    ok(app.ack(call))

    roost.kill()
    roost.start()

    ok(app.answer(call))
    app.session.wait("run_completed")
    assert len(app.session.events("client_tool_dispatched")) == 1
    assert text_of(app.session.events("tool_result")[0]) == "Zoomed"


def test_a_long_name_is_shortened_for_the_model_only(roost, model):
    app = App(roost.chat(model), "n" * 32, tools=["t" * 64])
    model.reply("Hello.")
    app.session.ask("Hi")
    model.reply(Call(*offered(model.requests[0])))

    app.session.send("Go")

    assert app.session.wait("client_tool_dispatched")["tool"] == "t" * 64
    assert App(app.session, "n" * 32).registered["name"] == "n" * 30 + "-2"


def test_one_bad_tool_or_one_app_too_many_is_refused_whole(roost, model):
    session = roost.chat(model)

    def register(*tools):
        return roost.post(f"{session.path}/clients", json={"name": "a", "lifetime": NEVER, "tools": tools})

    assert (
        "bad"
        in error(register(tool("good"), tool("bad") | {"parameters": {"type": "string"}}), 400)["message"]
    )
    assert "two" in error(register(tool("same"), tool("same")), 400)["message"]
    assert session.events("client_registered") == []
    for _ in range(16):
        ok(register())
    error(register(), 409)


@pytest.mark.parametrize("format", FORMATS)
def test_an_odd_schema_with_japanese_names_is_offered_and_enforced(roost, model, format):
    session = roost.chat(model, format)
    schema = {"allOf": [{"properties": {"倍率": {"type": "integer"}}, "required": ["倍率"]}]}
    body = {"name": "page", "lifetime": NEVER, "tools": [tool("zoom") | {"parameters": schema}, tool("pan")]}
    ok(roost.post(f"{session.path}/clients", json=body))
    model.reply(Call("client__page__zoom", {"倍率": "大"}), Call("client__page__zoom", {"倍率": 2}))

    session.send("Zoom")

    assert "倍率" in text_of(session.wait("tool_result"))
    assert session.wait("client_tool_dispatched")["arguments"] == {"倍率": 2}
    assert model.requests[0].tools == ["client__page__zoom", "client__page__pan"]
    assert (
        "name"
        in error(roost.post(f"{session.path}/clients", json=body | {"tools": [tool("拡大")]}), 400)["message"]
    )
    session.cancel()


@pytest.mark.parametrize("text", ["", " \n", "あ" * 65536], ids=["empty", "blank", "longest"])
def test_any_result_makes_a_request_that_a_small_model_accepts(roost, text):
    with ScriptedModel(context_window=8000) as small:
        app = App(roost.chat(small, model={"context_window": 8000, "max_tokens": 1000}))

        ok(app.answer(app.called(small), text, is_error=True))

        app.session.wait("run_completed")
        assert small.requests[-1].transcript[-1][0] == "result"


def test_a_long_result_can_be_paged_and_no_later_one_replaces_it(roost, model):
    session = roost.chat(model, model={"context_window": 20_000})
    app, other = App(session), App(session, "other", tools=())
    call, long = app.called(model), "".join(f"{n}行目\n" for n in range(3000))
    kept = f"{session.path}/results/{call['call_id']}"

    error(other.answer(call, long), 404)
    error(roost.get(kept), 404)
    ok(app.answer(call, long))
    result = session.wait("tool_result")
    session.wait("run_completed")
    error(app.answer(call, "x" * 20_000), 409)

    assert result["kept"] == {"bytes": len(long.encode()), "whole": True}
    assert roost.get(kept).content.decode() == long
    assert "2000行目" not in text_of(result)
    model.reply(Call("builtin__results__read", {"call_id": call["call_id"], "find": "2000行目"}))
    model.reply("Read.")
    session.ask("Read on")
    assert "2000行目" in text_of(session.events("tool_result")[-1])


def test_a_long_result_with_no_room_to_be_kept_is_logged_whole(own_roost, model):
    app = App(own_roost(max_tool_result_chars=1000, max_kept_result_bytes=2000).chat(model))

    ok(app.answer(app.called(model), long := "row " * 1000))

    result = app.session.wait("tool_result")
    assert (text_of(result), "kept" in result) == (long, False)
