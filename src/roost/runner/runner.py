"""Performs the steps that the engine decides on, until the run ends or has to wait."""

import asyncio
import logging
from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID

from sqlalchemy.exc import OperationalError

from roost.db.database import Tx
from roost.db.faults import StorageFault
from roost.engine import changes, loops
from roost.engine.decide import AwaitResults, CallModel, Rest, StartCalls, StartRun, decide
from roost.engine.private_rows import CallStarted
from roost.engine.state import Call, Run
from roost.log.append import Fenced, Log
from roost.runner import tool_listing
from roost.runner.claim import Claim
from roost.runner.recovery import Recovery
from roost.runner.replier import TRIES, Replier
from roost.runner.tool_call import ToolCalls
from roost.runtime.dispatch import Ticket
from roost.runtime.shutdown import Shutdown
from roost.settings import Settings
from roost.telemetry import context
from roost.tools.broker import Broker
from roost.tools.session_credentials import Keyring, RunVaults, Vaults
from roost.tools.source import Scope

NOT_STORED = (
    "Roost could not store the run's progress. The disk may be full. The server's log has the details."
)
CRASHING = (
    "The server crashed each time that it went on with this run, so the run was given up. "
    "It may need more memory than the server has."
)

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Runner:
    settings: Settings
    log: Log
    broker: Broker
    replier: Replier
    calls: ToolCalls
    vaults: Vaults
    recovery: Recovery
    shutdown: Shutdown
    _failed_writes: Counter[str] = field(default_factory=Counter)  # for each run, how many in a row

    async def work(
        self, session_id: UUID, nudged: asyncio.Event, ticket: Ticket | None, claim: Claim | None
    ) -> None:
        """Starting, resuming after a wait and recovering from a crash are all this one path."""
        if ticket and ticket.after_crash:
            ticket.after_crash = False
            await self.recovery.expect(session_id)
        async with self.recovery.attempt(session_id) as may_resume:
            if self.shutdown.begun:
                return
            if claim := claim or await Claim.take(self.log, session_id, nudged, ticket):
                with self.log.holding(session_id):  # so that no append of the run waits for a fold
                    await self._run(claim, may_resume)

    def claim(self, tx: Tx, session_id: UUID, nudged: asyncio.Event) -> Claim | None:
        return Claim.take_in(tx, self.log, session_id, nudged)

    async def _run(self, claim: Claim, may_resume: bool) -> None:
        session_id, run_id = claim.session_id, changes.run_id(claim.state)
        context.enter_run(session_id, run_id)
        try:
            if not may_resume:
                logger.error("The run of session %s was given up: the server kept crashing in it", session_id)
                await claim.append(lambda state: changes.fail(state, "internal", CRASHING))
            elif self._failed_writes[run_id] >= TRIES:
                await claim.append(lambda state: changes.fail(state, "storage", NOT_STORED))
            await self._steps(claim)
        except* Fenced:
            pass
        except* (StorageFault, OperationalError):
            self._failed_writes[run_id] += 1
            raise  # not the run's fault: it stays open, to be resumed
        except* Exception:
            logger.exception("The run of session %s failed", session_id)
            error = "Roost hit an internal error. The server's log has the details."
            await claim.append(lambda state: changes.fail(state, "internal", error))
        del self._failed_writes[run_id]

    async def _steps(self, claim: Claim) -> None:
        has_worked = False
        async with asyncio.TaskGroup() as running:
            while True:
                await claim.catch_up()
                if self.shutdown.begun:
                    return  # once the running calls have ended
                match decide(claim.state):
                    case StartRun():
                        await claim.append(changes.claim)
                    case CallModel(run):
                        if has_worked:  # a reply is not enough, since its calls may be what crashes
                            await self.recovery.survived(claim.session_id)
                        await self._call_model(claim, run)
                        has_worked = True
                    case StartCalls():
                        await self._start_calls(claim, running)
                        has_worked = True
                    case AwaitResults():
                        await claim.until_nudged()
                    case Rest():
                        return

    async def _call_model(self, claim: Claim, run: Run) -> None:
        if run.model_calls >= (limit := self.settings.max_model_calls_per_run):
            error = (
                f"The run reached its limit of {limit} model calls. Send a message to go on, or "
                "have the administrator raise ROOST_MAX_MODEL_CALLS_PER_RUN."
            )
            await claim.append(lambda state: changes.fail(state, "model_call_limit", error))
            return
        if loops.interrupt(claim.state, repeats := self.settings.max_repeated_calls):
            await claim.append(lambda state: loops.interrupt(state, repeats))
            return
        listing = await tool_listing.for_reply(self.broker, claim, self._scope(claim), run)
        if (listing.tools, listing.problems) != (claim.state.tools, claim.state.tool_problems):
            await claim.append(lambda state: changes.list_tools(state, listing.tools, listing.problems))
        await self.replier.reply(claim, run)

    async def _start_calls(self, claim: Claim, running: asyncio.TaskGroup) -> None:
        with self.shutdown.held():
            for call in await self._commit_starts(claim):
                self.shutdown.waits_for(running.create_task(self.calls.run(claim, self._scope(claim), call)))

    async def _commit_starts(self, claim: Claim) -> list[Call]:
        appended = await claim.append(changes.start_calls)
        started = {row.call_id for row in appended.rows if isinstance(row, CallStarted)}
        return [call for call in appended.state.calls if call.id in started]

    def _scope(self, claim: Claim) -> Scope:
        session_id, workspace_id = claim.session_id, claim.account.workspace_id
        if not claim.has_vaults:
            return Scope(session_id, workspace_id, claim.config)
        vaults = RunVaults(self.vaults, workspace_id, session_id, UUID(changes.run_id(claim.state)))
        return Scope(session_id, workspace_id, claim.config, Keyring(vaults))
