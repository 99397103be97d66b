from uuid import uuid4

from roost.settings import MIB
from roost.testing import ScriptedModel
from support.bundles import SKILL_MD, bundle
from support.client import error, ok
from support.floods import FLOODS, Flood, cap_memory, peak_memory
from support.routes import APP, TRIAL, VERSION


def test_under_a_memory_cap_each_flood_is_cut_while_another_session_answers(own_roost, model, mcp):
    roost, answers = own_roost(), []
    cap_memory(roost)
    with ScriptedModel(respond=lambda _: ["Here."]) as other_model:
        other = roost.chat(other_model)
        flood = Flood(roost, model, mcp, midway=lambda: answers.append(other.ask("Still there?")))

        for send, cause in FLOODS.items():
            assert cause in send(flood)
            assert flood.sent < 128 * MIB, send.__name__

        assert answers == ["Here."] * len(FLOODS)
        assert other.ask("And now?") == "Here."
    assert peak_memory(roost) < 400 * MIB


def test_the_limits_on_bodies_and_bundles_follow_their_settings(own_roost):
    roost = own_roost(
        max_body_bytes=100,
        max_body_depth=3,
        max_body_values=10,
        max_skill_bytes=5000,
        max_function_bytes=6000,
    )

    def create(extra):
        return roost.post("/v1/agents", json={"name": "A", "extra": extra})

    def upload(kind, size):
        return roost.post(
            f"/v1/{kind}s", content=bundle({"SKILL.md": SKILL_MD, "a": bytes(size - len(SKILL_MD.encode()))})
        )

    for within, past, cause in [
        ("a" * 77, "a" * 78, "100 bytes"),
        ([[0]], [[[0]]], "3 levels"),
        ([0] * 7, [0] * 8, "10 JSON values"),
    ]:
        assert "extra: is not a known field" in error(create(within), 400)["message"]  # so it was parsed
        assert cause in error(create(past), 400)["message"]
    ok(upload("skill", 5000), 201)
    assert "more than 5000 bytes" in error(upload("skill", 5001), 413)["message"]
    assert "more than 6000 bytes" in error(upload("function", 6001), 413)["message"]


def test_an_integer_beyond_64_bits_is_refused_in_json_that_is_passed_on(roost, model):
    agent = roost.agent(model)
    session = roost.session(agent)

    def schema(number):
        return {"type": "object", "properties": {"n": {"enum": [number]}}}

    def app(number):
        return APP | {"tools": [{"name": "zoom", "description": "Zoom", "parameters": schema(number)}]}

    ok(roost.post(f"{session.path}/clients", json=app(2**64 - 1)), 201)
    for number in (2**64, -(2**63) - 1):
        widget = {"type": "custom", "id": "a", "description": "A", "props": schema(number), "answer": {}}
        version = VERSION | {
            "model_provider_id": str(uuid4()),
            "builtin": {"ask_user": {"widgets": [widget]}},
        }
        answer = {"question_id": "a", "outcome": {"type": "answered", "data": {"value": [number]}}}
        answers = {"type": "submitted", "data": {"answers": [answer]}}
        for path, body, field in [
            (f"{session.path}/clients", app(number), "parameters"),
            (f"/v1/agents/{agent['id']}/versions", version, "props"),
            ("/v1/function-trials", TRIAL | {"arguments": {"n": number}}, "arguments"),
            (f"{session.path}/inputs/{uuid4()}", answers, "value"),
        ]:
            message = error(roost.post(path, json=body), 400)["message"]
            assert f"{field}: must not hold an integer beyond 64 bits" in message
