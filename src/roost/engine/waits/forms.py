"""The changes that open and settle a form."""

import json
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from typing import Any

from roost.engine.actor import SYSTEM, Actor
from roost.engine.changes import result, run_id
from roost.engine.records import CallPaused, Row
from roost.engine.state import AwaitingInput, Call, State
from roost.engine.turns import Text
from roost.engine.waits import reasons
from roost.engine.waits.answer_rules import Broken, check_length, read_text
from roost.protocol import events
from roost.protocol.base import JsonObject
from roost.protocol.errors import Conflict, InvalidRequest
from roost.protocol.forms import (
    MAX_ANSWER_CHARS,
    Answer,
    Confirm,
    Custom,
    Declined,
    Expired,
    Form,
    Given,
    Question,
    Resolution,
    Select,
    SelectData,
    Skipped,
    Submitted,
    TextField,
    Unsupported,
)

# Why the answer to the question with this id does not fit its custom widget, or None if it does.
CustomCheck = Callable[[str], str | None]


def pause(state: State, call_id: str, form: Form, memo: JsonObject | None, expires_at: datetime) -> list[Row]:
    """A running tool has a question. With a memo, it has returned, and is called again with the reply."""
    call = state.call(call_id)
    if not call or not call.is_running:
        return []
    asked = events.InputRequested(run_id=run_id(state), call_id=call_id, request=form, expires_at=expires_at)
    given_up = settle(state, call, Expired()) if isinstance(call.stage, AwaitingInput) else []
    return [*given_up, asked, CallPaused(call_id=call_id, memo=memo)]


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
        _check(call.stage.form, reply.data.answers, check_custom)
    return settle(state, call, reply, by)


def settle(state: State, call: Call, resolution: Resolution, by: Actor = SYSTEM) -> list[Row]:
    assert isinstance(call.stage, AwaitingInput)
    resolved = events.InputResolved(
        run_id=run_id(state),
        call_id=call.id,
        resolution=resolution,
        resolved_by=by.id,
        resolved_by_name=by.name,
    )
    if call.stage.asker != "agent":
        return [resolved]
    return [resolved, result(state, call.id, [Text(_told(call.stage.form, resolution))], False)]


def custom_answers(form: Form, answers: list[Answer]) -> list[tuple[str, str, Any]]:
    """The question's id, the widget's id and the value, for each custom widget that was answered."""
    outcomes = {answer.question_id: answer.outcome for answer in answers}
    return [
        (question.id, question.widget.data.id, outcome.data.value)
        for question in form.questions
        if isinstance(question.widget, Custom) and isinstance(outcome := outcomes.get(question.id), Given)
    ]


def _check(form: Form, answers: list[Answer], check_custom: CustomCheck) -> None:
    questions = {question.id: question for question in form.questions}
    counts = Counter(answer.question_id for answer in answers)
    if unknown := counts.keys() - questions.keys():
        raise InvalidRequest(f'The form has no question "{min(unknown)[:80]}".')
    for name in questions:
        if counts[name] != 1:
            raise InvalidRequest(f'The question "{name}" needs exactly one answer, and has {counts[name]}.')
    for answer in answers:
        question = questions[answer.question_id]
        if isinstance(answer.outcome, Skipped) and question.required:
            raise InvalidRequest(f'The question "{question.id}" is required, so it cannot be skipped.')
        if isinstance(answer.outcome, Given) and (
            fault := _fault(question, answer.outcome.data.value, check_custom)
        ):
            raise InvalidRequest(f'The answer to "{question.id}" {fault}')


def _fault(question: Question, value: Any, check_custom: CustomCheck) -> str | None:
    if len(value if isinstance(value, str) else _json(value)) > MAX_ANSWER_CHARS:
        return f"is longer than {MAX_ANSWER_CHARS} characters."
    match question.widget:
        case Select(data=select):
            return _selection_fault(select, value) or _broken_rule(question, value)
        case TextField():
            return _broken_rule(question, value) if isinstance(value, str) else "must be a string."
        case Confirm():
            return None if isinstance(value, bool) else "must be true or false."
        case Custom():
            return check_custom(question.id)


def _broken_rule(question: Question, value: str | list[str]) -> str | None:
    try:
        if question.rules and isinstance(value, str):
            read_text(question.rules, value)
        elif question.rules:
            check_length(question.rules, value, "choices")
    except Broken as broken:
        return str(broken)
    return None


def _selection_fault(select: SelectData, value: Any) -> str | None:
    if not isinstance(value, list) or not all(isinstance(each, str) for each in value):
        return "must be a list of the options' labels."
    if len(value) != 1 and not select.multiple:
        return "must hold exactly one choice."
    if len(set(value)) < len(value):
        return "holds a choice twice."
    if len(set(value) - {option.label for option in select.options}) > select.allow_other:
        return "may hold only one choice of its own." if select.allow_other else "must be among the options."
    return None


def _told(form: Form, resolution: Resolution) -> str:
    match resolution:
        case Submitted(data=submitted):
            answers = {answer.question_id: answer for answer in submitted.answers}
            lines = (f"- {each.id}: {_outcome(each, answers[each.id])}" for each in form.questions)
            return "\n".join(["The person submitted the form.", *lines])
        case Declined(data=declined):
            return reasons.told(reasons.DECLINED, declined.message)
        case Expired():
            return "Nobody answered the form in time."


def _outcome(question: Question, answer: Answer) -> str:
    match answer.outcome:
        case Given(data=given):
            return _json(given.value)
        case Skipped():
            return "skipped"
        case Unsupported():
            widget = question.widget
            name = f"custom:{widget.data.id}" if isinstance(widget, Custom) else widget.type
            return f"unsupported. Their screen cannot show the widget {name}, so ask in another way."


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
