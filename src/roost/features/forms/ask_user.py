"""The tool with which an agent shows a form. The engine opens the form, so the tool itself never runs."""

from collections.abc import Sequence
from typing import Any
from uuid import UUID

import orjson

from roost.engine.tools import Tool
from roost.protocol.base import JsonObject
from roost.protocol.config import AskUser, Config, CustomWidget, PolicyGrant, StockWidget
from roost.protocol.forms import MAX_QUESTIONS, Form
from roost.tools.checks import arguments as checks
from roost.tools.checks import schema_checks
from roost.tools.checks.checker import Checker
from roost.tools.failure import Failure
from roost.tools.source import Catalog, Offer, Output, Scope, Source

MAX_OPTIONS = 100

_DESCRIPTION = (
    "Show the person a form and wait for the answers. Use it when you need a choice or a fact that only they "
    "have. They may decline, or skip a question that is not required. Write in their language."
)
_STOCK_WIDGETS = {
    "select": "choose among `options`",
    "text": "type an answer",
    "confirm": "yes or no",
}
_OPTION = {
    "type": "object",
    "properties": {"label": {"type": "string", "minLength": 1}, "description": {"type": "string"}},
    "required": ["label"],
}
_FIELDS: dict[str, JsonObject] = {
    "select": {
        "options": {"type": "array", "items": _OPTION, "maxItems": MAX_OPTIONS, "description": "For select"},
        "multiple": {"type": "boolean", "description": "For select: several may be chosen"},
        "allow_other": {"type": "boolean", "description": "For select: they may type another answer"},
    },
    "text": {"multiline": {"type": "boolean", "description": "For text: the answer may be long"}},
    "custom": {"props": {"type": "object", "description": "For a custom widget"}},
}


class Grant(PolicyGrant):
    granted: AskUser


class AskUserSource(Source[Grant]):
    kind = "builtin"

    def grants(self, config: Config) -> Sequence[Grant]:
        granted = config.builtin.ask_user
        return (
            [Grant.model_construct(name="ask_user", default_policy="allow", granted=granted)]
            if granted
            else []
        )

    def check(self, grant: Grant) -> None:
        names = list(map(_name, grant.granted.widgets))
        if len(set(names)) < len(names):
            raise Failure("A widget is listed twice.")

    async def check_in_workspace(self, workspace_id: UUID, checker: Checker, grant: Grant) -> None:
        for widget in _custom_widgets(grant.granted).values():
            for field, schema in (("props", widget.props), ("answer", widget.answer)):
                try:
                    await schema_checks.check(checker, schema)
                except Failure as failure:
                    raise Failure(f'The widget "{widget.id}" has an unusable `{field}`. {failure}') from None

    async def list(self, scope: Scope, grant: Grant) -> Catalog:
        return Catalog((Offer("ask", _DESCRIPTION, orjson.dumps(_schema(grant.granted))),))

    async def verdict(self, checker: Checker, grant: Grant, arguments: JsonObject) -> Form | str:
        return await _form(checker, grant.granted, arguments)

    async def answer_fault(self, checker: Checker, grant: Grant, widget_id: str, value: Any) -> str | None:
        schema = _custom_widgets(grant.granted)[f"custom:{widget_id}"].answer
        faults = await checks.faults(checker, schema, value, "value")
        return f"does not fit the widget's schema: {'; '.join(faults)}" if faults else None

    async def call(self, scope: Scope, grant: Grant, tool: Tool, arguments: JsonObject) -> Output:
        raise AssertionError("every call has a verdict, so none is started")


async def _form(checker: Checker, granted: AskUser, arguments: JsonObject) -> Form | str:
    """The form that the arguments describe, or why it cannot be shown. They already fit the schema."""
    asked = arguments["questions"]
    try:
        if len({question["id"] for question in asked}) < len(asked):
            raise Failure("Two questions have the same id.")
        questions = [
            {
                "id": question["id"],
                "prompt": question["prompt"],
                "required": question.get("required", True),
                "header": question.get("header") or None,
                "widget": await _widget(checker, granted, question),
            }
            for question in asked
        ]
    except Failure as failure:
        return f"The form was not shown. {failure}"
    return Form.model_validate({"questions": questions})


async def _widget(checker: Checker, granted: AskUser, question: JsonObject) -> JsonObject:
    match kind := question["widget"]:
        case "select":
            labels = [option["label"] for option in question.get("options", [])]
            if not labels or len(set(labels)) < len(labels):
                raise Failure(f'The question "{question["id"]}" needs options, each with a label of its own.')
            return {"type": kind, "data": {"multiple": False, "allow_other": False, **question}}
        case "text":
            return {"type": kind, "data": {"multiline": False, **question}}
        case "confirm":
            return {"type": kind}
        case _:
            widget, props = _custom_widgets(granted)[kind], question.get("props", {})
            if faults := await checks.faults(checker, widget.props, props, "props"):
                raise Failure(f'The props of "{question["id"]}" do not fit: {"; ".join(faults)}')
            return {"type": "custom", "data": {"id": widget.id, "props": props}}


def _schema(granted: AskUser) -> JsonObject:
    """One flat object for every widget, which small models fill in more reliably than a union."""
    meanings = [
        f"{_name(widget)}: {widget.description} Schema of `props`: {orjson.dumps(widget.props).decode()}"
        if isinstance(widget, CustomWidget)
        else f"{widget.type}: {_STOCK_WIDGETS[widget.type]}"
        for widget in granted.widgets
    ]
    properties: JsonObject = {
        "id": {"type": "string", "minLength": 1, "maxLength": 64, "description": "Names the answer"},
        "prompt": {"type": "string", "minLength": 1, "description": "The question"},
        "header": {"type": "string", "description": "A heading of a word or two"},
        "required": {"type": "boolean", "description": "True unless you say otherwise"},
        "widget": {
            "type": "string",
            "enum": list(map(_name, granted.widgets)),
            "description": "\n".join(meanings),
        },
    }
    for widget in granted.widgets:
        properties |= _FIELDS.get(widget.type, {})
    if any(widget.props.get("type", "object") != "object" for widget in _custom_widgets(granted).values()):
        properties["props"] = {"description": "For a custom widget"}
    question = {"type": "object", "properties": properties, "required": ["id", "prompt", "widget"]}
    questions = {"type": "array", "items": question, "minItems": 1, "maxItems": MAX_QUESTIONS}
    return {"type": "object", "properties": {"questions": questions}, "required": ["questions"]}


def _custom_widgets(granted: AskUser) -> dict[str, CustomWidget]:
    return {_name(widget): widget for widget in granted.widgets if isinstance(widget, CustomWidget)}


def _name(widget: StockWidget | CustomWidget) -> str:
    return f"custom:{widget.id}" if isinstance(widget, CustomWidget) else widget.type
