"""Runs one MCP tool call, and shows the server's requests for input (elicitation) as forms."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_json

from roost.engine.waits import refusals
from roost.features.mcp import form_fields
from roost.features.mcp.content import has_files, read_result, with_files_read
from roost.protocol.base import JsonObject
from roost.protocol.forms import (
    MAX_QUESTIONS,
    Confirm,
    Declined,
    Expired,
    Form,
    Given,
    Question,
    Resolution,
    Unsupported,
)
from roost.tools.documents.showing import Viewer
from roost.tools.failure import Failure
from roost.tools.source import CallScope, Output, Pause

MAX_ROUNDS = 10
MAX_FORMS = 40
MAX_REQUEST_BYTES = 200_000
_RETRY_SECS = 0.25
_UNFINISHED = "The tool did not finish, and may have done part of its work."

# Takes the parameters of `elicitation/create` and returns its result. Raises Failure if they cannot be shown
# as a form.
Elicit = Callable[[JsonObject], Awaitable[JsonObject]]
# Sends the call, with these extra parameters.
Send = Callable[[JsonObject, Elicit], Awaitable[JsonObject]]


class NotSent(Failure):
    """The request is known not to have run."""


class _Round(BaseModel):
    """The state that a paused call stores in the log.

    To resume, the round is run again with one more reply, which gives the next form.
    """

    number: int
    asked: JsonObject  # the server's input-required result
    forms_before: int
    notes_before: list[str]
    replies: list[Resolution] = []


class _Unanswered(Exception):
    def __init__(self, form: Form) -> None:
        self.form = form


@dataclass(slots=True)
class ElicitingCall:
    scope: CallScope
    server: str
    send: Send
    viewer: Viewer
    _forms: int = 0
    # Added to the result, since the model sees no form.
    _notes: list[str] = field(default_factory=list)

    async def run(self) -> Output | Pause:
        round, extra_params = self._resumed(), {}
        try:
            while True:
                if round:
                    extra_params = await self._answers(round)
                result = await self.send(extra_params, lambda params: self._elicit(params, self.scope.ask))
                if result.get("resultType") != "input_required":
                    return await self._output(result)
                number = round.number + 1 if round else 1
                round = _Round(
                    number=number, asked=result, forms_before=self._forms, notes_before=self._notes
                )
        except _Unanswered as waiting:
            assert round
            return Pause(waiting.form, round.model_dump(mode="json"))
        except NotSent as failure:
            raise Failure(f"{failure} {_UNFINISHED if round else 'The tool did not run.'}") from None
        except Failure as failure:
            noted = Failure(str(failure))
            noted.notes = tuple(self._notes)
            raise noted from None

    async def _output(self, result: JsonObject) -> Output:
        redactor = self.scope.keyring.redactor
        read = partial(read_result, result, redactor)
        pieces = await asyncio.to_thread(read) if redactor or has_files(result) else read()
        return Output(await with_files_read(pieces, self.viewer), result.get("isError") is True, self._notes)

    def _resumed(self) -> _Round | None:
        if not self.scope.resumed:
            return None
        memo, reply = self.scope.resumed
        round = _Round.model_validate(memo)
        round.replies.append(reply)
        self._forms, self._notes = round.forms_before, list(round.notes_before)
        return round

    async def _answers(self, round: _Round) -> JsonObject:
        requests, state = round.asked.get("inputRequests") or {}, round.asked.get("requestState")
        if round.number > MAX_ROUNDS:
            raise NotSent(f"The MCP server asked for more input over {MAX_ROUNDS} times.")
        if not isinstance(requests, dict) or not isinstance(state, str | None) or not (requests or state):
            raise NotSent("The MCP server asked for more input in a way that could not be read.")
        encoded = to_json(round.asked)
        if len(encoded) > MAX_REQUEST_BYTES:
            raise NotSent(f"The MCP server's request for input is over {MAX_REQUEST_BYTES:,} bytes.")
        replies = iter(round.replies)

        async def replay(form: Form) -> Resolution:
            if reply := next(replies, None):
                return reply
            raise _Unanswered(form)

        # The server needs its state back unchanged, but a secret must not be stored. So a call whose state
        # holds a secret waits in memory, and does not pause.
        holds_secret = not round.replies and self.scope.keyring.redactor.finds(encoded.decode())
        ask = self.scope.ask if holds_secret else replay
        responses = {}
        for key, request in requests.items():
            match request:
                case {"method": "elicitation/create", "params": dict(params)}:
                    try:
                        responses[key] = await self._elicit(params, ask)
                    except Failure as failure:
                        raise NotSent(str(failure)) from None
                case _:
                    raise NotSent("The MCP server asked for sampling or roots, which Roost does not offer.")
        if not responses:
            await asyncio.sleep(_RETRY_SECS)
        return {"inputResponses": responses or None, "requestState": state}

    async def _elicit(self, params: JsonObject, ask: Callable[[Form], Awaitable[Resolution]]) -> JsonObject:
        try:
            message, pages = self._pages(self.scope.keyring.redactor.definition(params))
        except Failure as failure:
            raise Failure(f"The MCP server's form cannot be shown. {failure}") from None
        first, self._forms = self._forms + 1, self._forms + len(pages)
        content: JsonObject = {}
        for index, fields in enumerate(pages):
            asked = [each.question for each in fields]
            consent = Question(id=str(first), prompt="", required=True, widget=Confirm())
            page = f" ({index + 1}/{len(pages)})" if len(pages) > 1 else ""
            match await ask(self._form(message, page, asked or [consent])):
                case Declined(data=declined):
                    return self._refusal("decline", refusals.told(refusals.DECLINED_MCP, declined.message))
                case Expired():
                    return self._refusal("cancel", "Nobody answered the MCP server's form in time.")
                case reply:
                    outcomes = {answer.question_id: answer.outcome for answer in reply.data.answers}
            if any(isinstance(outcome, Unsupported) for outcome in outcomes.values()):
                return self._refusal("cancel", "The person's screen cannot show the MCP server's form.")
            given = {id: each.data.value for id, each in outcomes.items() if isinstance(each, Given)}
            if not fields and not given[consent.id]:
                return self._refusal("decline", "The person said no to the MCP server's question.")
            content |= {f.name: f.value(given[f.question.id]) for f in fields if f.question.id in given}
        return {"action": "accept", "content": content}

    def _pages(self, params: JsonObject) -> tuple[str, list[list[form_fields.Field]]]:
        if len(to_json(params)) > MAX_REQUEST_BYTES:
            raise Failure(f"It is over {MAX_REQUEST_BYTES:,} bytes.")
        match params:
            case {"mode": "url"}:
                raise Failure("It is a web page to open, which Roost does not offer.")
            case {"message": str(message), "requestedSchema": dict(schema)}:
                properties: Any = schema.get("properties") or {}
                required = schema.get("required") or []
            case _:
                raise Failure("It lacks a message or a schema.")
        if not isinstance(properties, dict) or not isinstance(required, list):
            raise Failure("Its schema could not be read.")
        starts = range(0, len(properties) or 1, MAX_QUESTIONS)
        if self._forms + len(starts) > MAX_FORMS:
            raise Failure(f"One call may show {MAX_FORMS} forms of {MAX_QUESTIONS} questions.")
        # Each id has its form's number, so that a late answer to one form is not accepted for the next.
        fields = [
            form_fields.field(
                f"{self._forms + 1 + index // MAX_QUESTIONS}.{name}", name, each, name in required
            )
            for index, (name, each) in enumerate(properties.items())
        ]
        return message, [fields[start : start + MAX_QUESTIONS] for start in starts]

    def _form(self, message: str, page: str, asked: list[Question]) -> Form:
        """Puts the server's name and message in the first question, which every client shows."""
        first, *rest = asked
        prompt = f"{message}\n\n{first.prompt}".strip()
        header = f"MCP: {self.server.partition(':')[2]}{page}"
        return Form(
            questions=[first.model_copy(update={"header": header, "prompt": prompt}), *rest],
            server=self.server,
        )

    def _refusal(self, action: str, note: str) -> JsonObject:
        self._notes.append(f"[{note}]")
        return {"action": action}
