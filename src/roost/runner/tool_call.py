"""Runs one started call, and appends its result or its form to the log."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from uuid import UUID

from roost.engine import changes
from roost.engine.state import Call
from roost.engine.tools import Tool
from roost.engine.waits import forms
from roost.protocol.base import JsonObject, now
from roost.protocol.forms import Form, Resolution
from roost.runner.claim import Claim
from roost.runtime.live import Live
from roost.settings import Settings
from roost.tools.source import CallScope, Outcome, Pause, Scope


@dataclass(frozen=True, slots=True)
class ToolCalls:
    settings: Settings
    call: Callable[[CallScope, Tool, JsonObject], Awaitable[Outcome | Pause]]  # the broker's
    live: Live

    async def run(self, claim: Claim, scope: Scope, call: Call) -> None:
        tool = claim.state.tool(call.name)
        assert tool, "the tool list does not change while a call is open"
        one_form = asyncio.Lock()
        # The call's time limit includes this wait, so a form expires early enough for the tool to handle it.
        latest_expiry = now() + timedelta(seconds=self.settings.tool_timeout_secs * 0.95)

        async def ask(form: Form) -> Resolution:
            async with one_form:
                await self._open_form(claim, call, form, None, min(self._form_expiry(), latest_expiry))
                while not (reply := (claim.state.call(call.id) or call).reply):
                    await claim.until_changed()
                return reply

        call_scope = CallScope(
            scope.session_id,
            scope.workspace_id,
            scope.config,
            scope.keyring,
            account=claim.account,
            run_id=UUID(changes.run_id(claim.state)),
            call_id=call.id,
            ask=ask,
            resumed=(call.memo, call.reply) if call.memo is not None and call.reply else None,
        )
        with self.live.call_output(scope.session_id, call.id) as call_output:
            outcome = await self.call(replace(call_scope, show=call_output.add), tool, call.arguments)
        match outcome:
            case Pause(form, memo):
                await self._open_form(claim, call, form, memo, self._form_expiry())
            case Outcome(content, is_error, kept):
                await claim.append(lambda state: changes.answer(state, call.id, content, is_error, kept))
        claim.nudge()

    def _form_expiry(self) -> datetime:
        return now() + timedelta(seconds=self.settings.form_timeout_secs)

    async def _open_form(
        self, claim: Claim, call: Call, form: Form, memo: JsonObject | None, expires_at: datetime
    ) -> None:
        await claim.append(partial(forms.pause, call_id=call.id, form=form, memo=memo, expires_at=expires_at))
