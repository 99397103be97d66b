"""Checks the answers to a form: that each question has one, and that it fits the widget and the rules."""

import json
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sized
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from roost.protocol.errors import InvalidRequest
from roost.protocol.forms import (
    MAX_ANSWER_CHARS,
    Answer,
    Confirm,
    Custom,
    Form,
    Given,
    Question,
    Rules,
    Select,
    SelectData,
    Skipped,
    TextField,
)

_NUMBER = r"[+-]?(\d{1,100}(\.\d*)?|\.\d+)(e[+-]?\d+)?"
_MOST_NORMALIZED_CHARS = 1000
_FORMATS = {
    "integer": (r"[+-]?\d{1,100}", "a whole number, such as 1200"),
    "number": (_NUMBER, "a number, such as 1200.5"),
    "email": (r"[^\s@]+@[^\s@.]+(\.[^\s@.]+)*", "an email address"),
    "uri": (r"[a-z][a-z0-9+.-]*:\S+", "a full address, such as https://example.com"),
    "date": (r"\d{4}-\d\d-\d\d", "a date, such as 2027-03-04"),
    "date-time": (
        r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)",
        "a time with its offset, such as 2027-03-04T15:00:00+09:00",
    ),
}


class InvalidAnswer(Exception):
    """The message completes "The answer ..."."""


def check(form: Form, answers: list[Answer], check_custom: Callable[[str], str | None]) -> None:
    """Raises InvalidRequest for the first fault."""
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


def _fault(question: Question, value: Any, check_custom: Callable[[str], str | None]) -> str | None:
    if len(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)) > MAX_ANSWER_CHARS:
        return f"is longer than {MAX_ANSWER_CHARS} characters."
    match question.widget:
        case Select(data=select):
            return _selection_fault(select, value) or _rule_fault(question, value)
        case TextField():
            return _rule_fault(question, value) if isinstance(value, str) else "must be a string."
        case Confirm():
            return None if isinstance(value, bool) else "must be true or false."
        case Custom():
            return check_custom(question.id)


def _rule_fault(question: Question, value: str | list[str]) -> str | None:
    try:
        if question.rules and isinstance(value, str):
            read_text(question.rules, value)
        elif question.rules:
            check_length(question.rules, value, "choices")
    except InvalidAnswer as invalid:
        return str(invalid)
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


def read_text(rules: Rules, text: str) -> str | int | float:
    """The value that the text stands for, in the rules' format. Raises InvalidAnswer."""
    value = _formatted(rules.format, text) if rules.format else text
    if isinstance(value, str):
        check_length(rules, value, "characters")
    else:
        _check_range(value, rules.minimum, rules.maximum, "must be {}.")
    return value


def check_length(rules: Rules, value: Sized, unit: str) -> None:
    _check_range(len(value), rules.min_length, rules.max_length, f"must have {{}} {unit}.")


def _check_range(number: float, least: float | None, most: float | None, sentence: str) -> None:
    if least is not None and number < least:
        raise InvalidAnswer(sentence.format(f"at least {least}"))
    if most is not None and number > most:
        raise InvalidAnswer(sentence.format(f"at most {most}"))


def _formatted(format: str, text: str) -> str | int | float:
    pattern, wanted = _FORMATS[format]
    # A Japanese keyboard gives full-width digits and signs. Normalizing a long run of marks takes minutes.
    if format != "uri" and len(text) <= _MOST_NORMALIZED_CHARS:
        text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(pattern, text := text.strip(), re.ASCII | re.IGNORECASE):
        with suppress(ValueError):
            match format:
                case "integer" | "number" if text.lstrip("+-").isdigit():
                    return int(text)
                case "number" if math.isfinite(float(text)):
                    return float(text)
                case "date":
                    return date.fromisoformat(text).isoformat()
                case "date-time":
                    return datetime.fromisoformat(text.upper()).isoformat()
                case "email" | "uri":
                    return text
    raise InvalidAnswer(f"must be {wanted}.")
