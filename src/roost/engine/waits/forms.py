"""The wait for a person to answer a form."""

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal

from roost.engine.actor import SYSTEM, Actor
from roost.engine.changes import ABANDONED, result, run_id
from roost.engine.private_rows import CallPaused, Row
from roost.engine.state import Call, Ready, Started, State, Wait
from roost.engine.turns import Text
from roost.engine.waits import answer_rules, refusals
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.errors import Conflict
from roost.protocol.forms import (
    Answer,
    Custom,
    Declined,
    Expired,
    Form,
    Given,
    Question,
    Resolution,
    Skipped,
    Submitted,
    Unsupported,
)

UNFINISHED = "The run ended while this call waited for a person's answer."

# Why the answer to the question with this id does not fit its custom widget, or None if it does.
CustomCheck = Callable[[str], str | None]


@dataclass(frozen=True, slots=True)
class AwaitingInput(Wait):
    """If the agent asked, the reply is the call's result. If a tool asked, the reply goes to that tool."""

    form: Form
    asker: Literal["agent", "running tool", "paused tool"] = "agent"

    kind = "input"
    waiting_for = "input"
    expiry_audit_action = "input_expired"

    @property
    def is_running(self) -> bool:
        return self.asker == "running tool"

    def expire(self, state: State, call: Call) -> list[Row]:
        return _settle(state, call, Expired())

    def stop(self, state: State, call: Call) -> list[Row]:
        return [result(state, call.id, [Text(UNFINISHED if self.asker == "agent" else ABANDONED)], True)]


def request(state: State, call_id: str, form: Form, expires_at: datetime) -> Row:
    return events.InputRequested(run_id=run_id(state), call_id=call_id, request=form, expires_at=expires_at)


def pause(state: State, call_id: str, form: Form, memo: JsonObject | None, expires_at: datetime) -> list[Row]:
    """A running tool shows a form. With a memo, the tool has returned, and is called again with the reply."""
    call = state.call(call_id)
    if not call or not call.is_running:
        return []
    earlier = call.stage.expire(state, call) if isinstance(call.stage, Wait) else []
    return [*earlier, request(state, call_id, form, expires_at), CallPaused(call_id=call_id, memo=memo)]


def resolve(
    state: State,
    call_id: str,
    reply: Submitted | Declined,
    check_custom: CustomCheck,
    now: datetime,
    by: Actor,
) -> list[Row]:
    call = state.call(call_id)
    if not call or not isinstance(call.stage, AwaitingInput) or call.stage.expires_at <= now:
        raise Conflict("This form is settled: it was already answered, its time ran out, or its run ended.")
    if isinstance(reply, Submitted):
        answer_rules.check(call.stage.form, reply.data.answers, check_custom)
    return _settle(state, call, reply, by)


def paused(state: State, record: CallPaused) -> State:
    """For `fold`: the form that was just opened comes from a tool."""
    wait = _open_form(state.call(record.call_id))
    wait = replace(wait, asker="running tool" if record.memo is None else "paused tool")
    return state.with_stage(record.call_id, wait, memo=record.memo, reply=None)


def resumed(state: State, event: events.InputResolved) -> State:
    """For `fold`: a paused tool is to be called again, and any other call continues."""
    is_paused = _open_form(state.call(event.call_id)).asker == "paused tool"
    return state.with_stage(event.call_id, Ready() if is_paused else Started(), reply=event.resolution)


def custom_answers(form: Form, answers: list[Answer]) -> list[tuple[str, str, Any]]:
    """The question's id, the widget's id and the value, for each custom widget that was answered."""
    outcomes = {answer.question_id: answer.outcome for answer in answers}
    return [
        (question.id, question.widget.data.id, outcome.data.value)
        for question in form.questions
        if isinstance(question.widget, Custom) and isinstance(outcome := outcomes.get(question.id), Given)
    ]


def _open_form(call: Call | None) -> AwaitingInput:
    assert call
    assert isinstance(call.stage, AwaitingInput)
    return call.stage


def _settle(state: State, call: Call, resolution: Resolution, by: Actor = SYSTEM) -> list[Row]:
    wait = _open_form(call)
    resolved = events.InputResolved(
        run_id=run_id(state),
        call_id=call.id,
        resolution=resolution,
        resolved_by=by.id,
        resolved_by_name=by.name,
    )
    if wait.asker != "agent":
        return [resolved]
    return [resolved, result(state, call.id, [Text(_result_text(wait.form, resolution))], False)]


def _result_text(form: Form, resolution: Resolution) -> str:
    match resolution:
        case Submitted(data=submitted):
            answers = {answer.question_id: answer for answer in submitted.answers}
            lines = (f"- {each.id}: {_answer_text(each, answers[each.id])}" for each in form.questions)
            return "\n".join(["The person submitted the form.", *lines])
        case Declined(data=declined):
            return refusals.told(refusals.DECLINED, declined.message)
        case Expired():
            return "Nobody answered the form in time."


def _answer_text(question: Question, answer: Answer) -> str:
    match answer.outcome:
        case Given(data=given):
            return json.dumps(given.value, ensure_ascii=False)
        case Skipped():
            return "skipped"
        case Unsupported():
            widget = question.widget
            name = f"custom:{widget.data.id}" if isinstance(widget, Custom) else widget.type
            return f"unsupported. Their screen cannot show the widget {name}, so ask in another way."
