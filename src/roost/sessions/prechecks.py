"""Checks what a person sends against a schema. That can be slow, so it is done before the write.

Each function returns a callback for the engine to call inside the write, which only looks up the result.
"""

from uuid import UUID

from roost.db.database import Database
from roost.engine.tools import Tool
from roost.engine.waits import approvals, forms
from roost.log.append import Log
from roost.protocol.base import JsonObject
from roost.protocol.errors import Conflict
from roost.protocol.forms import Declined, Submitted
from roost.protocol.sessions import Allow, Deny
from roost.sessions import queries
from roost.tools.broker import Broker
from roost.tools.checks import arguments
from roost.tools.checks.checker import RequestChecker

_NOT_CHECKED = "This call began to wait while the request was being checked. Send the request again."


async def edited_arguments(
    log: Log, session_id: UUID, call_id: str, decision: Allow | Deny
) -> approvals.Check:
    found: list[str] | None = None
    if isinstance(decision, Allow) and decision.arguments is not None:
        state = await log.load(session_id)
        call = state.call(call_id)
        if call and isinstance(call.stage, approvals.AwaitingApproval) and (tool := state.tool(call.name)):
            found = await arguments.faults_for(RequestChecker(session_id), tool, decision.arguments)

    def check(_tool: Tool, _arguments: JsonObject) -> list[str]:
        if found is None:
            raise Conflict(_NOT_CHECKED)
        return found

    return check


async def custom_answers(
    database: Database, log: Log, broker: Broker, session_id: UUID, call_id: str, reply: Submitted | Declined
) -> forms.CustomCheck:
    found: dict[str, str | None] = {}
    if isinstance(reply, Submitted):
        state = await log.load(session_id)
        call = state.call(call_id)
        if call and isinstance(call.stage, forms.AwaitingInput) and (tool := state.tool(call.name)):
            checker = RequestChecker(session_id)
            for question_id, widget_id, value in forms.custom_answers(call.stage.form, reply.data.answers):
                config = await database.read(lambda tx: queries.config(tx, session_id))
                found[question_id] = await broker.answer_fault(checker, config, tool, widget_id, value)

    def check(question_id: str) -> str | None:
        if question_id not in found:
            raise Conflict(_NOT_CHECKED)
        return found[question_id]

    return check
