"""How each kind of wait is opened and answered, and what its deadline and Stop do."""

from dataclasses import dataclass
from datetime import timedelta

import pytest

from roost.engine import apps, changes
from roost.engine.decide import Rest, decide
from roost.engine.state import Ready, Started, Wait
from roost.engine.turns import Text
from roost.engine.waits import app_calls, approvals, deadlines, forms
from roost.engine.waits.approvals import ConditionResult
from roost.protocol.clients import ClientResult, NewClient
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.forms import Expired, Submitted
from roost.protocol.sessions import Allow, Deny
from support.rows import AIKO, DEADLINES, FORM, NOW, MemoryLog, text, types, use

MOMENT = timedelta(milliseconds=1)
RESULT_BY = NOW + timedelta(minutes=5)
PAGE = NewClient(
    name="page", lifetime={"type": "never"}, tools=[{"name": "zoom", "description": "", "parameters": {}}]
)


@pytest.fixture
def log():
    log = MemoryLog.running()
    log.apply(apps.register, "app-1", PAGE)
    return log


def open_one_of_each(log):
    return log.call(use("ask"), use("refund"), use("zoom"), verdicts={0: FORM})


def allow(log, call, at=NOW, **more):
    return log.apply(approvals.resolve, call, Allow(decision="allow", **more), None, at, AIKO)


def submit(log, call, value):
    answer = {"question_id": "sure", "outcome": {"type": "answered", "data": {"value": value}}}
    return log.apply(
        forms.resolve, call, Submitted(type="submitted", data={"answers": [answer]}), None, NOW, AIKO
    )


# Every kind


def test_each_wait_has_its_own_kind_and_deadline(log):
    asked, refund, zoom = open_one_of_each(log)

    assert deadlines.of(log.state) == {
        (asked, "input"): DEADLINES.form,
        (refund, "approval"): DEADLINES.approval,
        (zoom, "app-1"): DEADLINES.ack,
    }


def test_a_session_shows_an_approval_before_a_form_and_never_shows_an_app(log):
    asked, refund, _ = open_one_of_each(log)
    assert log.state.waiting_for == "approval"

    allow(log, refund)
    assert log.state.waiting_for == "input"

    submit(log, asked, True)
    assert log.state.waiting_for is None


def test_each_wait_expires_at_its_own_deadline_and_not_before(log):
    open_one_of_each(log)

    for deadline, event in (
        (DEADLINES.ack, "client_tool_failed"),
        (DEADLINES.form, "input_resolved"),
        (DEADLINES.approval, "approval_resolved"),
    ):
        assert log.apply(deadlines.expire, deadline - MOMENT) == []
        assert types(log.apply(deadlines.expire, deadline)) == [event, "tool_result"]

    assert log.texts_for_model()[1:3] == ["Nobody answered the form in time.", approvals.UNDECIDED]


def test_stop_gives_every_waiting_call_a_result_that_says_whether_it_ran(log):
    open_one_of_each(log)

    asked, refund, failed, zoom, cancelled = log.apply(changes.cancel)

    assert (text(asked), text(refund)) == (forms.UNFINISHED, changes.NEVER_RAN)
    assert (failed.reason, "Outcome unknown" in text(zoom)) == ("run_gone", True)
    assert (cancelled.type, log.state.calls) == ("run_cancelled", ())


def test_only_deadlines_that_changed_are_to_be_stored(log):
    _, refund, zoom = open_one_of_each(log)
    before = log.state

    allow(log, refund)
    log.apply(app_calls.ack, zoom, NOW, RESULT_BY)

    assert deadlines.changed(before, log.state) == {(refund, "approval"): None, (zoom, "app-1"): RESULT_BY}


def test_a_new_kind_of_wait_is_stored_expired_and_stopped_like_the_others(log):
    @dataclass(frozen=True)
    class AwaitingDelivery(Wait):
        kind = "delivery"

        def expire(self, state, call):
            return [changes.result(state, call.id, [Text("Too late.")], True)]

        def stop(self, state, call):
            return [changes.result(state, call.id, [Text("Called off.")], True)]

    [call] = log.call(use("find"))
    state = log.state.with_stage(call, AwaitingDelivery(NOW))

    assert (decide(state), deadlines.of(state)) == (Rest(), {(call, "delivery"): NOW})
    assert text(deadlines.expire(state, NOW)[0]) == "Too late."
    assert text(changes.cancel(state)[0]) == "Called off."


# Approvals


def test_the_first_decision_wins(log):
    [call] = log.call(use("refund"))

    allow(log, call)

    assert log.state.call(call).stage == Ready()
    with pytest.raises(Conflict):
        log.apply(approvals.resolve, call, Deny(decision="deny"), None, NOW, AIKO)


def test_a_decision_at_the_deadline_is_too_late_even_before_the_wait_is_expired(log):
    [call] = log.call(use("refund"))

    with pytest.raises(Conflict):
        allow(log, call, at=DEADLINES.approval)


def test_a_denial_tells_the_model_the_reason_and_is_no_error(log):
    [call] = log.call(use("refund"))

    _, result = log.apply(approvals.resolve, call, Deny(decision="deny", message="Too much"), None, NOW, AIKO)

    assert text(result) == "A person denied this call. It was not run. Their reason: Too much"
    assert not result.is_error


def test_an_allowance_waives_approval_until_it_is_revoked(log):
    [first] = log.call(use("refund"))
    allow(log, first, scope="session")
    log.apply(changes.start_calls)
    log.answer(first, "Refunded")

    [second] = log.start(use("refund"))
    assert log.state.call(second).stage == Started()
    log.answer(second, "Refunded")

    log.apply(approvals.revoke, first, AIKO)
    log.call(use("refund"))
    assert log.state.waiting_for == "approval"


def test_a_condition_decides_which_calls_ask(log):
    verdicts = {
        0: ConditionResult("args.yen > 100", asks=False),
        1: ConditionResult("args.yen > 100", asks=True),
    }

    *_, small, large, requested = log.reply(use("refund", yen=1), use("refund", yen=500), verdicts=verdicts)

    assert (small.waived_by, large.waived_by) == ("condition", None)
    assert (requested.call_id, requested.condition) == (large.call_id, "args.yen > 100")


# Forms


def test_an_invalid_answer_leaves_the_form_open_and_a_valid_one_is_the_agents_result(log):
    [call] = log.call(use("ask"), verdicts={0: FORM})

    with pytest.raises(InvalidRequest, match="must be true or false"):
        submit(log, call, "yes")
    _, result = submit(log, call, True)

    assert text(result) == "The person submitted the form.\n- sure: true"


def test_a_paused_tool_is_started_again_with_its_memo_and_the_reply(log):
    [call] = log.start(use("find"))
    log.apply(forms.pause, call, FORM, {"step": 1}, DEADLINES.form)

    [resolved] = submit(log, call, True)

    resumed = log.state.call(call)
    assert (resumed.stage, resumed.memo, resumed.reply) == (Ready(), {"step": 1}, resolved.resolution)


def test_a_running_tool_is_given_the_expiry_of_its_form_and_goes_on(log):
    [call] = log.start(use("find"))
    log.apply(forms.pause, call, FORM, None, DEADLINES.form)

    assert types(log.apply(deadlines.expire, DEADLINES.form)) == ["input_resolved"]

    assert (log.state.call(call).stage, log.state.call(call).reply) == (Started(), Expired())


def test_a_tool_that_returns_while_its_form_is_open_closes_the_form(log):
    [call] = log.start(use("find"))
    log.apply(forms.pause, call, FORM, None, DEADLINES.form)

    closed, result = log.answer(call, "Never mind")

    assert (closed.resolution, text(result), log.state.waiting_for) == (Expired(), "Never mind", None)


@pytest.mark.parametrize("is_answered", [False, True])
def test_stop_does_not_say_that_a_paused_tool_never_ran(log, is_answered):
    [call] = log.start(use("find"))
    log.apply(forms.pause, call, FORM, {"step": 1}, DEADLINES.form)
    if is_answered:
        submit(log, call, True)

    result, _ = log.apply(changes.cancel)

    assert text(result) == changes.ABANDONED


# Apps


def test_an_ack_moves_the_deadline_once(log):
    [call] = log.call(use("zoom"))

    log.apply(app_calls.ack, call, NOW, RESULT_BY)
    assert log.apply(app_calls.ack, call, NOW, RESULT_BY + MOMENT) == []

    assert log.apply(deadlines.expire, DEADLINES.ack) == []
    failed, _ = log.apply(deadlines.expire, RESULT_BY)
    assert failed.reason == "result_timeout"


def test_an_app_answers_a_call_once(log):
    [call] = log.call(use("zoom"))

    log.apply(app_calls.answer, call, ClientResult(text="Zoomed"), NOW)

    assert log.texts_for_model()[-1] == "Zoomed"
    with pytest.raises(Conflict):
        log.apply(app_calls.answer, call, ClientResult(text="Again"), NOW)


def test_an_app_that_leaves_fails_its_own_calls_and_no_others(log):
    asked, refund, zoom = open_one_of_each(log)

    _, failed, _ = log.apply(apps.leave, "app-1", "departed")

    assert (failed.call_id, failed.reason) == (zoom, "client_gone")
    assert [call.id for call, _ in log.state.waits] == [asked, refund]


def test_a_call_for_an_app_that_left_while_the_model_wrote_does_not_wait(log):
    log.apply(apps.leave, "app-1", "departed")

    log.call(use("zoom"))

    assert log.texts_for_model()[-1] == "The app that offered this tool has left, so it did not run."
