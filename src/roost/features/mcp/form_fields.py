"""Turns the fields that an MCP server asks for into form questions with the standard widgets."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from roost.engine.waits.answer_rules import read_text
from roost.protocol.base import JsonObject
from roost.protocol.forms import (
    Confirm,
    Option,
    Question,
    Rules,
    Select,
    SelectData,
    TextField,
    TextFieldData,
    Widget,
)
from roost.tools.failure import Failure

# Hints are symbols, since the person may not read English, and a client may ignore `rules`.
_EXAMPLES = {
    "email": "name@example.com",
    "uri": "https://…",
    "date": "YYYY-MM-DD",
    "date-time": "YYYY-MM-DDThh:mm:ss±hh:mm",
}


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    question: Question
    values: dict[str, Any]  # by label, for a select

    def value(self, answer: Any) -> Any:
        """Converts an accepted answer to the value that the server expects."""
        match self.question.widget:
            case Select(data=select):
                chosen = [self.values[label] for label in answer]
                return chosen if select.multiple else chosen[0]
            case TextField():
                return read_text(self.question.rules or Rules(), answer)
        return answer


def field(question_id: str, name: str, schema: Any, required: bool) -> Field:
    with suppress(ValueError, TypeError, KeyError):
        if isinstance(schema, dict):
            return _field(question_id, name, _not_null(schema), required)
    raise Failure(f"Its field {name[:80]!r} is not a string, a number, a boolean or a choice.")


def _field(question_id: str, name: str, schema: JsonObject, required: bool) -> Field:
    multiple = schema.get("type") == "array"
    values = _choices(schema["items"] if multiple else schema)
    given = schema.get("default")
    widget: Widget = TextField(data=TextFieldData(multiline=False))
    default: str | bool | list[str] | None
    rules = Rules()
    match schema.get("type"):
        case _ if values:
            options = [Option(label=label) for label in values]
            widget = Select(data=SelectData(options=options, multiple=multiple, allow_other=False))
            rules = Rules(min_length=schema.get("minItems"), max_length=schema.get("maxItems"))
            chosen = given if multiple and isinstance(given, list) else [given]
            marked = set(map(to_json, chosen))  # a value may be a list, which has no hash
            default = [label for label, value in values.items() if to_json(value) in marked] or None
        case "boolean":
            widget, default = Confirm(), given if isinstance(given, bool) else None
        case "number" | "integer" as kind:
            rules = Rules(format=kind, minimum=schema.get("minimum"), maximum=schema.get("maximum"))
            default = None if given is None else str(given)
        case "string":
            known = schema["format"] if schema.get("format") in _EXAMPLES else None
            rules = Rules(
                format=known, min_length=schema.get("minLength"), max_length=schema.get("maxLength")
            )
            default = given if isinstance(given, str) and given else None
        case _:
            raise ValueError
    title = " ".join(filter(None, [schema.get("title") or name, _hint(rules, multiple)]))
    question = Question(
        id=question_id,
        prompt="\n".join(filter(None, [title, schema.get("description")])),
        required=required,
        widget=widget,
        default=default,
        rules=None if rules == Rules() else rules,
    )
    return Field(name, question, values)


def _not_null(schema: JsonObject) -> JsonObject:
    """Schema generators write an optional field as a union with null."""
    match schema:
        case {"anyOf": [dict(only), {"type": "null"}] | [{"type": "null"}, dict(only)], **rest}:
            return only | rest
        case {"type": [kind, "null"] | ["null", kind]}:
            return schema | {"type": kind}
    return schema


def _choices(schema: Any) -> dict[str, Any]:
    match schema:
        case {"enum": list(values), "enumNames": list(titles)} if len(values) == len(titles):
            pairs = list(zip(titles, values, strict=True))
        case {"enum": list(values)}:
            pairs = [(None, value) for value in values]
        case {"oneOf": list(options)} | {"anyOf": list(options)}:
            pairs = [(dict(option).get("title"), option["const"]) for option in options]
        case _:
            return {}
    titled = [(str(title or value) or '""', value) for title, value in pairs if value is not None]
    counts = Counter(title for title, _ in titled)
    # An answer names a label, so two choices cannot share one.
    return {title if counts[title] == 1 else f"{title} ({value})": value for title, value in titled}


def _hint(rules: Rules, multiple: bool) -> str:
    if rules.format in _EXAMPLES:
        return f"({_EXAMPLES[rules.format]})"
    least, most = (rules.min_length, rules.max_length) if multiple else (rules.minimum, rules.maximum)
    if least is None:
        return "" if most is None else f"(≤ {most})"
    return f"(≥ {least})" if most is None else f"({least} … {most})"
