"""An agent asks a person, and is told what they did."""

import pytest

from roost.testing import Call
from support.client import FORMATS, error, ok, text_of
from support.forms import SKIPPED, UNSUPPORTED, given, submitted

ASK = "builtin__ask_user__ask"
MAP = {
    "type": "custom",
    "id": "map",
    "description": "Pick a spot.",
    "props": {"type": "object", "properties": {"zoom": {"type": "integer"}}, "required": ["zoom"]},
    "answer": {"type": "array", "items": {"type": "number"}, "minItems": 2},
}
GRANT = {"ask_user": {"widgets": [{"type": "select"}, {"type": "text"}, {"type": "confirm"}, MAP]}}
SIZE = {"id": "size", "prompt": "Size?", "widget": "select", "options": [{"label": "S"}, {"label": "L"}]}
NOTE = {"id": "note", "prompt": "Notes?", "widget": "text", "required": False}
SURE = {"id": "sure", "prompt": "Sure?", "widget": "confirm"}
SPOT = {"id": "spot", "prompt": "Where?", "widget": "custom:map", "props": {"zoom": 3}}


def ask(roost, model, *questions, format="anthropic"):
    session = roost.chat(model, format, builtin=GRANT)
    model.reply(Call(ASK, {"questions": list(questions)}))
    model.reply("Thanks.")
    session.send("Order")
    asked = session.wait("input_requested")
    return session, asked, lambda reply: roost.post(f"{session.path}/inputs/{asked['call_id']}", json=reply)


def told(session, model):
    session.wait("run_completed")
    return model.requests[-1].transcript[-1][1]


@pytest.mark.parametrize("format", FORMATS)
def test_the_answers_become_the_calls_result(roost, model, format):
    session, asked, reply = ask(roost, model, SIZE, NOTE, SURE, SPOT, format=format)

    assert session.get()["waiting_for"] == "input"
    assert asked["request"]["questions"] == [
        {
            "id": "size",
            "prompt": "Size?",
            "required": True,
            "widget": {
                "type": "select",
                "data": {"options": SIZE["options"], "multiple": False, "allow_other": False},
            },
        },
        {
            "id": "note",
            "prompt": "Notes?",
            "required": False,
            "widget": {"type": "text", "data": {"multiline": False}},
        },
        {"id": "sure", "prompt": "Sure?", "required": True, "widget": {"type": "confirm"}},
        {
            "id": "spot",
            "prompt": "Where?",
            "required": True,
            "widget": {"type": "custom", "data": {"id": "map", "props": {"zoom": 3}}},
        },
    ]
    answers = submitted(spot=given([35.6, 139.7]), size=given(["L"]), note=given("急ぎ"), sure=given(False))
    resolved = ok(reply(answers), 200)

    assert told(session, model).splitlines()[1:] == [
        '- size: ["L"]',
        '- note: "急ぎ"',
        "- sure: false",
        "- spot: [35.6, 139.7]",
    ]
    assert session.events("input_resolved") == [resolved]
    assert resolved["resolution"] == answers
    error(reply(answers), 409)


def test_a_wrong_answer_is_named_and_leaves_the_form_open(roost, model):
    session, _, reply = ask(roost, model, SIZE, NOTE, SURE, SPOT)
    right = {"size": given(["S"]), "note": SKIPPED, "sure": given(True), "spot": UNSUPPORTED}
    twice, extra = submitted(**right), submitted(**right)
    twice["data"]["answers"].append({"question_id": "note", "outcome": SKIPPED})
    extra["data"]["answers"][0]["comment"] = "x"

    for wrong, named in [
        (submitted(**right | {"size": given("S")}), "size"),
        (submitted(**right | {"size": given(["S", "L"])}), "size"),
        (submitted(**right | {"size": given(["M"])}), "size"),
        (submitted(**right | {"size": SKIPPED}), "size"),
        (submitted(**right | {"note": given(1)}), "note"),
        (submitted(**right | {"note": given("x" * 70_000)}), "note"),
        (submitted(**right | {"sure": given(1)}), "sure"),
        (submitted(**right | {"spot": given([1])}), "spot"),
        (submitted(**right | {"other": SKIPPED}), "other"),
        (submitted(size=given(["S"])), "note"),
        (twice, "note"),
        (extra, "comment"),
        ({"type": "expired"}, "type"),
    ]:
        assert named in error(reply(wrong), 400)["message"]
    error(roost.post(f"{session.path}/inputs/nothing", json=submitted(**right)), 404)

    ok(reply(submitted(**right)))
    assert "- note: skipped" in (text := told(session, model))
    assert "cannot show the widget custom:map" in text


def test_one_choice_may_be_the_persons_own(roost, model):
    session, _, reply = ask(roost, model, SIZE | {"multiple": True, "allow_other": True})

    error(reply(submitted(size=given(["M", "XL"]))), 400)
    ok(reply(submitted(size=given(["S", "XL"]))))

    assert '["S", "XL"]' in told(session, model)


def test_declining_is_no_failure(roost, model):
    session, _, reply = ask(roost, model, SURE)

    ok(reply({"type": "declined", "data": {"message": "Ask Finance"}}))

    assert told(session, model) == "The person chose not to answer. Their message: Ask Finance"
    assert not session.events("tool_result")[0]["is_error"]


@pytest.mark.parametrize(
    "questions",
    [[], [SURE, SURE], [SIZE | {"options": []}], [SPOT | {"props": {}}], [SURE | {"widget": "slider"}]],
)
def test_a_form_that_cannot_be_shown_is_the_models_to_mend(roost, model, questions):
    session = roost.chat(model, builtin=GRANT)
    model.reply(Call(ASK, {"questions": questions}))
    model.reply("Sorry.")

    session.ask("Order")

    assert session.events("input_requested") == []
    assert session.events("tool_result")[0]["is_error"]


@pytest.mark.on_cluster
def test_steering_waits_behind_a_form_and_stop_voids_it(roost, model):
    session, _, reply = ask(roost, model, SURE)
    session.send("Never mind")
    assert session.get()["waiting_for"] == "input"

    session.cancel()

    error(reply(submitted(sure=given(True))), 409)
    assert session.ask("Hello") == "Thanks."
    assert [entry[0] for entry in model.requests[-1].transcript] == ["user", "call", "result", "user", "user"]


@pytest.mark.both_databases
def test_a_form_outlives_a_crash(own_roost, model):
    roost = own_roost()
    session, _, reply = ask(roost, model, SURE)

    roost.kill()
    roost.start()

    ok(reply(submitted(sure=given(True))))
    assert "- sure: true" in told(session, model)


def test_a_form_that_nobody_answers_expires(own_roost, model):
    session, _, reply = ask(own_roost(form_timeout_secs=0.01), model, SURE)

    assert session.wait("input_resolved")["resolution"] == {"type": "expired"}
    assert "in time" in text_of(session.wait("tool_result"))
    session.wait("run_completed")
    error(reply(submitted(sure=given(True))), 409)


@pytest.mark.parametrize(
    "widgets",
    [[MAP, MAP], [MAP | {"answer": {"type": 3}}], [MAP | {"props": {"$ref": "https://example.invalid/s"}}]],
)
def test_a_widget_that_could_never_work_is_refused_at_publish(roost, model, widgets):
    with pytest.raises(AssertionError, match=r"invalid_request.*widget"):
        roost.agent(model, builtin={"ask_user": {"widgets": widgets}})


def test_a_custom_widget_may_take_props_that_are_no_object(roost, model):
    session = roost.chat(model, builtin={"ask_user": {"widgets": [MAP | {"props": {"type": "array"}}]}})
    model.reply(Call(ASK, {"questions": [SPOT | {"props": ["Kyoto"], "rules": "made up"}]}))

    session.send("Order")

    [question] = session.wait("input_requested")["request"]["questions"]
    assert question["widget"]["data"]["props"] == ["Kyoto"]
    assert "rules" not in question
    session.cancel()
