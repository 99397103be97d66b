"""Turns a session's events into the entries of a transcript, for the terminal and the Markdown export."""

from dataclasses import dataclass
from typing import Literal

from roost.client import Event, events, text_of
from roost.protocol import forms
from roost.protocol.base import JsonObject
from roost.protocol.messages import Attachment, ImageBlock
from roost.protocol.sessions import STAFF
from roost.transcript.escaping import json_text


@dataclass(frozen=True, slots=True)
class UserMessage:
    who: str | None
    text: str


@dataclass(frozen=True, slots=True)
class AssistantMessage:
    text: str


@dataclass(frozen=True, slots=True)
class ToolCall:
    tool: str
    arguments: JsonObject


@dataclass(frozen=True, slots=True)
class ToolResult:
    tool: str
    text: str
    is_error: bool


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    tone: Literal["quiet", "attention", "bad"] = "quiet"


Entry = UserMessage | AssistantMessage | ToolCall | ToolResult | Note

STOP_WARNINGS = {"max_tokens": "The reply reached the model's output limit.", "refusal": "The model refused."}


class Transcriber:
    def __init__(self) -> None:
        self.open_calls: dict[str, str] = {}  # their tools, by call id
        self._fallback: events.FallbackUsed | None = None  # of the latest reply

    def entries_for(self, event: Event) -> list[Entry]:
        match event:
            case events.MessageUser():
                who = "Staff" if event.sent_by == STAFF else event.sent_by_name
                return [UserMessage(who, text_of(event)), *map(_attached, event.attachments)]
            case events.MessageAssistant():
                entries = self._change_of_model(event)
                entries += [AssistantMessage(text_of(event))] if text_of(event).strip() else []
                cause = STOP_WARNINGS.get(event.stop_reason)
                return [*entries, Note(cause, "attention")] if cause else entries
            case events.ToolCall():
                self.open_calls[event.call_id] = event.name
                return [ToolCall(event.name, event.arguments)]
            case events.ToolResult():
                images = "".join("\n(an image)" for block in event.content if isinstance(block, ImageBlock))
                tool = self.open_calls.pop(event.call_id, "a tool")
                return [ToolResult(tool, (text_of(event) + images).strip("\n"), event.is_error)]
            case events.ApprovalRequested():
                return [Note(f"{self._tool(event.call_id)} needs approval.", "attention")]
            case events.ApprovalResolved():
                verdict = "allowed" if event.decision == "allow" else "denied"
                by = _by(event.resolved_by_name, event.on_behalf_of)
                sentence = f"{self._tool(event.call_id)} was {verdict}{by}"
                if event.arguments is not None:
                    edited = ToolCall(self._tool(event.call_id), event.arguments)
                    return [Note(f"{sentence}, with other arguments.", "attention"), edited]
                return [Note(_with_reason(sentence, event.deny_message))]
            case events.AllowanceGranted():
                by = _by(event.granted_by_name, event.on_behalf_of)
                return [Note(f"{event.tool} of {event.server} was allowed for the rest of the session{by}.")]
            case events.AllowanceRevoked():
                by = _by(event.revoked_by_name)
                return [Note(f"The allowance of {event.tool} of {event.server} was revoked{by}.")]
            case events.InputRequested():
                return [Note(f"Asked: {each.prompt}", "attention") for each in event.request.questions]
            case events.InputResolved():
                return [Note(_resolution(event))]
            case events.AttachmentsAdded():
                return [*map(_attached, event.attachments)]
            case events.SessionRenamed():
                return [Note(f"The session is now named {event.display_name}")]
            case events.SessionForked():
                return [
                    Note(f"Forked here from the session {event.from_session_id}{_by(event.forked_by_name)}.")
                ]
            case events.ContextCompacted():
                return [Note("The model now reads a summary in place of the oldest turns.")]
            case events.ContextTrimmed():
                return [Note("The model no longer reads the oldest turns.")]
            case events.Problem():
                return [Note(event.message, "attention")]
            case events.RunFailed():
                return [Note(f"The run failed ({event.code}). {event.error}", "bad")]
            case events.RunCancelled():
                return [Note(f"Stopped{_by(event.cancelled_by_name)}.", "attention")]
        return []

    def _change_of_model(self, reply: events.MessageAssistant) -> list[Entry]:
        before, used = self._fallback, reply.fallback
        self._fallback = used
        if used is None:
            return [Note("The agent's first model replies again.")] if before else []
        if before and before.index == used.index:
            return []
        reasons = " ".join(f"{each.model}: {each.message}" for each in used.passed_over)
        return [Note(f"The fallback {used.model} replies from here. {reasons}", "attention")]

    def _tool(self, call_id: str) -> str:
        return self.open_calls.get(call_id, "A call")


def _attached(file: Attachment) -> Note:
    return Note(f"Attached {file.name} ({file.bytes:,} bytes)")


def _resolution(event: events.InputResolved) -> str:
    by = _by(event.resolved_by_name)
    match event.resolution:
        case forms.Submitted(data=data):
            return f"Answered{by}: " + ", ".join(map(_answer, data.answers))
        case forms.Declined(data=data):
            return _with_reason(f"The form was declined{by}", data.message)
    return "The form closed without an answer."


def _answer(answer: forms.Answer) -> str:
    outcome = answer.outcome
    value = json_text(outcome.data.value) if isinstance(outcome, forms.Given) else outcome.type
    return f"{answer.question_id} = {value}"


def _by(name: str | None, on_behalf_of: str | None = None) -> str:
    return (f" by {name}" if name else "") + (f" on behalf of {on_behalf_of}" if on_behalf_of else "")


def _with_reason(what: str, reason: str | None) -> str:
    return f"{what}: {reason}" if reason else f"{what}."
