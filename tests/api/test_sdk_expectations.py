"""What the published clients of Subako take for granted.

Tested beside their features:

- A receipt has no `session_token` key: `test_a_replayed_creation_gives_a_receipt_without_the_secret`.
- A 401 is resent under the same key: `test_a_resend_under_a_renewed_session_token_is_still_a_replay`.
- An app changes its tools before it answers: `test_tools_replaced_in_a_run_reach_its_next_model_call`.
- Upload ids outlive a failed input: `test_one_input_consumes_an_upload_and_a_failed_one_consumes_nothing`.
"""

from datetime import UTC, datetime, timedelta
from itertools import islice
from uuid import uuid4

import pytest

from roost.testing import Call, Gate, Text, Thinking
from support.attachments import ENABLED
from support.box import EXEC, box_grant, workspace_of
from support.bundles import SKILL_MD, bundle
from support.client import error, grant, ok, text_of
from support.keys import held, new_key
from support.tenants import in_parallel
from support.volume import platform_grant, with_volume

ASK = "builtin__ask_user__ask"
SELECT = {"ask_user": {"widgets": [{"type": "select"}]}}
SIZE = {"id": "size", "prompt": "Size?", "widget": "select", "options": [{"label": "S"}, {"label": "L"}]}
ZOOM = {"name": "zoom", "description": "", "parameters": {"type": "object"}}
PAGE = {"name": "page", "lifetime": {"type": "ttl", "data": {"seconds": 60}}, "tools": [ZOOM]}

FIELDS = {
    "session_created": "agent_id agent_version_id",
    "session_display_name_changed": "display_name author",
    "run_queued": "run_id",
    "run_started": "run_id",
    "run_completed": "run_id",
    "run_failed": "run_id error",
    "run_cancelled": "run_id",
    "message_user": "message source attachments",
    "message_assistant": "message",
    "message_attachments_added": "call_id attachments",
    "tool_call": "call_id name arguments",
    "tool_result": "call_id content is_error",
    "approval_requested": "call_id server tool arguments args_hash",
    "approval_resolved": "call_id decision",
    "input_requested": "call_id request",
    "input_resolved": "call_id resolution",
    "client_registered": "client_id name lifetime tools",
    "client_tools_updated": "client_id tools",
    "client_left": "client_id reason",
    "client_tool_dispatched": "call_id client_id tool arguments",
    "client_tool_acked": "call_id client_id",
    "client_tool_failed": "call_id client_id reason",
    "error": "message",
}


def join(session):
    """The new app's path."""
    registered = ok(session.client.post(f"{session.path}/clients", json=PAGE), 201)
    return f"{session.path}/clients/{registered['id']}"


def rename(session):
    ok(session.client.patch(session.path, json={"display_name": "Order"}))


def time_of(text):
    return datetime.fromisoformat(text)


def test_an_unset_header_description_or_message_is_left_out_rather_than_null(roost, model):
    session = roost.chat(model, builtin=SELECT)
    model.reply(Call(ASK, {"questions": [SIZE]}))
    model.reply("As you like.")
    session.send("Order")

    asked = session.wait("input_requested")
    declined = {"type": "declined", "data": {"message": None}}
    resolved = ok(roost.post(f"{session.path}/inputs/{asked['call_id']}", json=declined))

    [question] = asked["request"]["questions"]
    assert question.keys() == {"id", "prompt", "required", "widget"}
    assert question["widget"]["data"]["options"] == [{"label": "S"}, {"label": "L"}]
    assert resolved["resolution"] == {"type": "declined", "data": {}}
    session.wait("run_completed")


def test_every_failure_has_a_code_that_names_an_exception_class(roost, model):
    session = roost.chat(model)
    limited = roost.as_token(new_key(roost.as_user(), ["usage.read"])["secret"])
    crowded = bundle({"SKILL.md": SKILL_MD} | dict.fromkeys(map(str, range(1000)), ""))

    for answer, status, code in [
        (roost.post(f"{session.path}/events", json={"type": "input"}), 400, "invalid_request"),
        (roost.as_token("sbk_st_wrong").get(f"{session.path}/events/stream"), 401, "unauthorized"),
        (limited.get(session.path), 403, "forbidden"),
        (roost.get(f"/v1/sessions/{uuid4()}/events/stream"), 404, "not_found"),
        (roost.put(session.path), 405, "invalid_request"),
        (roost.post(f"{session.path}/uploads?name=a", content=b"A"), 409, "conflict"),
        (roost.post("/v1/skills", content=crowded), 413, "invalid_request"),
    ]:
        assert error(answer, status)["code"] == code


def test_every_post_to_a_session_can_be_retried_under_its_key(roost, model, mcp):
    def twice(path, **request):
        key = {"Idempotency-Key": str(uuid4())}
        first, again = (roost.post(path, headers=key, **request) for _ in range(2))
        assert [each.headers.get("Idempotency-Replayed") for each in (first, again)] == [None, "true"], path
        body = ok(first)
        assert ok(again) == (body and {name: body[name] for name in body.keys() - {"session_token"}})
        return body

    agent = roost.agent(
        model, mcp=[grant(mcp, deploy="require_approval")], builtin=SELECT, attachments=ENABLED
    )
    session = roost.session(agent)
    model.reply(
        Call("mcp__crm__deploy", {"target": "a"}),
        Call(ASK, {"questions": [SIZE]}),
        Call("client__page__zoom"),
    )
    model.reply(Text("Well", writing := Gate()))

    twice("/v1/sessions", json={"agent_id": agent["id"]})
    twice(f"{session.path}/tokens")
    app = f"{session.path}/clients/{twice(f'{session.path}/clients', json=PAGE)['id']}"
    twice(f"{app}/ping")
    upload = twice(f"{session.path}/uploads?name=a.txt", content=b"A")
    twice(f"{session.path}/events", json={"type": "input", "text": "Go", "upload_ids": [upload["id"]]})
    session.wait("client_tool_dispatched")
    gated, form, zoom = (call["call_id"] for call in session.events("tool_call"))
    twice(f"{session.path}/approvals/{gated}", json={"decision": "allow"})
    twice(f"{session.path}/inputs/{form}", json={"type": "declined", "data": {}})
    twice(f"{app}/calls/{zoom}/ack")
    twice(f"{app}/calls/{zoom}/result", json={"text": "Zoomed"})
    writing.wait_reached()
    assert twice(f"{session.path}/cancel")["run_id"]

    assert len(ok(roost.get("/v1/sessions", params={"agent_id": agent["id"]}))["items"]) == 2
    assert len(session.events("message_user")) == len(session.events("client_registered")) == 1
    assert mcp.calls == [("deploy", {"target": "a"})]


def test_a_message_without_files_has_an_empty_list_of_attachments(roost, model):
    session = roost.chat(model)
    model.reply("Hello.")

    ok(roost.post(f"{session.path}/events", json={"type": "input", "text": "Hi"}))

    assert session.wait("message_user")["attachments"] == []
    session.wait("run_completed")


def test_a_client_that_ignores_what_it_does_not_know_finds_all_that_it_knows(roost, model, mcp):
    session = roost.chat(
        model,
        mcp=[grant(mcp, deploy="require_approval"), grant(f"{mcp.url}/absent", "down")],
        functions=[platform_grant("files")],
        attachments=ENABLED,
        builtin=SELECT,
    )
    app = join(session)
    rename(session)
    ok(roost.put(f"{app}/tools", json={"tools": [ZOOM]}))
    ok(roost.put(f"{session.path}/volume/tmp/a.txt", content=b"A"))
    model.reply(Call("builtin__attachments__attach", {"paths": ["/volume/tmp/a.txt"]}))
    model.reply("Here it is.")
    session.ask("Send it")
    model.fail(401)
    session.ask_and_fail("Again")
    model.reply(
        Call("mcp__crm__deploy", {"target": "a"}),
        Call(ASK, {"questions": [SIZE]}),
        Call("client__page__zoom"),
    )
    session.send("Go")
    session.wait("client_tool_dispatched")
    gated, form, zoom = (call["call_id"] for call in session.events("tool_call")[-3:])
    ok(session.decide(gated, "deny"))
    ok(roost.post(f"{session.path}/inputs/{form}", json={"type": "declined", "data": {}}))
    ok(roost.post(f"{app}/calls/{zoom}/ack"))
    session.cancel()
    ok(roost.delete(app), 204)

    assert set(session.types()) >= FIELDS.keys()
    for event in session.events(*FIELDS):
        assert event.keys() >= {"seq", "created_at", *FIELDS[event["type"]].split()}, event
        assert None not in event.values(), event


def test_a_stream_takes_over_from_a_listing_with_nothing_missed_or_repeated(roost, model):
    session = roost.chat(model)
    model.reply("Hello.")
    session.ask("Hi")
    listed = ok(roost.get(f"{session.path}/events?order=asc"))
    [newest] = ok(roost.get(f"{session.path}/events?order=desc&limit=1"))["items"]
    assert (listed["items"][-1], listed["next_cursor"]) == (newest, None)
    model.reply("Still here.")
    session.ask("Hello?")

    with session.stream({"Last-Event-ID": str(newest["seq"])}, after_seq=newest["seq"]) as stream:
        stream.until("run_completed")

    assert listed["items"] + [frame.data for frame in stream.frames if frame.event] == session.events()


def test_no_frame_moves_the_position_past_an_event_that_is_still_to_come(roost, model, mcp):
    session = roost.chat(model, mcp=[grant(mcp)])
    model.reply(Thinking("Hm."), Call("mcp__crm__get_weather", {"city": "Kyoto"}))
    model.reply("Sunny.")
    session.ask("Weather?")
    seqs = [event["seq"] for event in session.events()]
    assert len(seqs) < seqs[-1], "some rows must have no wire form"

    for position in range(seqs[-1]):
        with session.stream(after_seq=position) as stream:
            stream.until("run_completed")
        assert [frame.id for frame in stream.frames] == [position, *(seq for seq in seqs if seq > position)]


@pytest.mark.slow
def test_every_frame_with_data_is_a_logged_event_or_a_known_kind_of_delta(roost, model):
    session = roost.chat(model, sandboxes=[box_grant()])
    command = "echo begun; until [ -e go ]; do sleep 0.02; done"
    model.reply(Thinking("Hm."), "On it.", Call(EXEC, {"command": command}), writing := Gate())
    model.reply("Done.")

    with session.stream(after_seq=0, deltas=True) as stream, session.stream(output=True) as opted_in:
        session.send("Go")
        while stream.until("delta")["delta"]["data"]["parts"][-1]["type"] != "tool_call":
            pass
        writing.open()
        opted_in.until("output")
        (workspace_of(roost, session) / "go").touch()
        stream.until("run_completed")

    events = [frame for frame in stream.frames if frame.raw and frame.event != "delta"]
    assert [(frame.id, frame.event, frame.data) for frame in events] == [
        (event["seq"], event["type"], event) for event in session.events()
    ]
    deltas = [frame for frame in stream.frames if frame.event == "delta"]
    parts = [part for frame in deltas for part in frame.data["delta"]["data"]["parts"]]
    assert {(frame.id, frame.data["target"]["type"]) for frame in deltas} == {(None, "model_call")}
    assert {part["type"] for part in parts} == {"thinking", "text", "tool_call"}


def test_an_idle_stream_is_never_closed_between_runs(own_roost, model):
    session = own_roost(keep_alive_secs=0.005).chat(model)
    model.reply("Hello.")

    with session.stream() as stream:
        session.send("Hi")
        while next(stream).event != "run_completed":
            pass
        assert [frame.comment for frame in islice(stream, 100)] == ["keep-alive"] * 100
        rename(session)

        assert next(frame.event for frame in stream if frame.event) == "session_display_name_changed"


def test_a_ping_gives_a_whole_lifetime_until_the_app_is_told_that_it_has_left(roost, model):
    session = roost.chat(model)
    app = join(session)
    before = datetime.now(UTC) - timedelta(milliseconds=1)

    expires_at = time_of(ok(roost.post(f"{app}/ping"), 200)["expires_at"])

    assert before <= expires_at - timedelta(seconds=60) <= datetime.now(UTC)
    ok(roost.delete(app), 204)
    assert session.types() == ["session_created", "client_registered", "client_left"]
    assert app.endswith(session.wait("client_left")["client_id"])
    error(roost.post(f"{app}/ping"), 404)


def test_an_app_may_hold_several_acked_calls_for_300_seconds_and_answer_in_any_order(roost, model):
    session = roost.chat(model)
    app = join(session)
    model.reply(*[Call("client__page__zoom")] * 3)
    model.reply("Done.")
    session.send("Zoom")
    calls = [session.wait("client_tool_dispatched")["call_id"] for _ in range(3)]

    acks = in_parallel(lambda n: ok(roost.post(f"{app}/calls/{calls[n]}/ack"), 200), 3)
    for call_id in reversed(calls):
        ok(roost.post(f"{app}/calls/{call_id}/result", json={"text": call_id}), 204)

    for ack in acks:
        assert 295 < (time_of(ack["expires_at"]) - time_of(ack["created_at"])).total_seconds() <= 300
    session.wait("run_completed")
    assert {each["call_id"]: text_of(each) for each in session.events("tool_result")} == {
        call_id: call_id for call_id in calls
    }


def test_a_volume_path_arrives_encoded_whole_and_is_decoded_once(roost, model):
    area = with_volume(roost, model).tmp

    assert ok(roost.put(f"{area.path}/a%2Fb%252Fc.txt", content=b"A"))["path"] == "a/b%2Fc.txt"

    assert roost.get(f"{area.path}/a/b%252Fc.txt").content == b"A"
    assert area.paths() == ["a", "a/b%2Fc.txt"]


def test_a_session_token_may_delete_its_own_session_if_its_agent_says_so(roost, model):
    agent = roost.agent(model)
    ok(roost.put(f"/v1/agents/{agent['id']}/security", json={"default_token_scopes": ["read", "delete"]}))
    session = roost.session(agent)
    holder = held(roost, session, session.created["session_token"])

    ok(holder.client.delete(session.path), 204)

    error(roost.delete(session.path), 404)
