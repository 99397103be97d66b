"""What can be done to a session, by a route or by any other caller.

Get an `Access` from `admit`. Each command has committed when it returns. Its `around` runs the command's work
in the transaction, and so can commit a receipt or other rows with it.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol, TypeVar
from uuid import UUID

from roost.agents import agents
from roost.db.database import Database, Tx
from roost.engine import changes
from roost.engine.context import backlog
from roost.engine.turns import Image
from roost.engine.waits import approvals, forms
from roost.identity import audit
from roost.identity.callers import Caller, KeyCaller, SessionCaller, UserCaller, absent, authorize
from roost.log import reads
from roost.log.append import Log
from roost.log.tables import session_labels, sessions
from roost.packages import pins
from roost.protocol.agents import AgentVersion
from roost.protocol.base import new_id, now
from roost.protocol.errors import Forbidden, InvalidRequest, NotFound
from roost.protocol.events import (
    AllowanceGranted,
    AllowanceRevoked,
    ApprovalResolved,
    InputResolved,
    MessageUser,
    RunCancelled,
    SessionCreated,
    SessionRenamed,
)
from roost.protocol.forms import Declined, Submitted
from roost.protocol.messages import Attachment
from roost.protocol.sessions import (
    MAX_TEXT_BYTES,
    Accepted,
    Allow,
    Cancelled,
    Deny,
    Input,
    NewSession,
    Session,
    SessionBase,
)
from roost.runtime.dispatch import Dispatcher
from roost.sessions import prechecks, queries
from roost.sessions.access import Access, Right
from roost.tools.broker import Broker
from roost.usage import budgets
from roost.vaults import session_vaults

T = TypeVar("T")
Around = Callable[[Tx, Callable[[Tx], T]], T]


def _alone(tx: Tx, work: Callable[[Tx], T]) -> T:
    return work(tx)


class MessageFiles(Protocol):
    """The uploads that a message names."""

    async def images(self, access: Access, upload_ids: Sequence[UUID]) -> dict[UUID, Image]:
        """Stores what the model will see of them. Call it before the write."""

    def consume(self, tx: Tx, session_id: UUID, upload_ids: Sequence[UUID]) -> list[Attachment]: ...


@dataclass(slots=True)
class Sessions:
    database: Database
    log: Log
    dispatch: Dispatcher
    broker: Broker = field(init=False)  # set once the features have given their tool sources
    files: MessageFiles | None = None  # set by the feature that keeps them

    async def admit(self, caller: Caller, session_id: UUID, right: Right) -> Access:
        return right.admit(
            caller, session_id, await self.database.read(lambda tx: reads.head(tx, session_id), brief=True)
        )

    async def write(
        self, access: Access, work: Callable[[Tx], T], around: Around[T] = _alone, *, concurrent: bool = True
    ) -> T:
        """For a command that a feature adds."""
        return await self.log.write(
            access.session_id, lambda tx: around(tx, work), last_seq=access.last_seq, concurrent=concurrent
        )

    def create(self, tx: Tx, caller: Caller, workspace_id: UUID, new: NewSession) -> SessionBase:
        """In the caller's write, which usually adds a token or a first message. That may be `concurrent`."""
        authorize(caller, workspace_id, "session.create", "workspace")
        if agents.workspace_of(tx, new.agent_id) != workspace_id:
            raise absent("agent")
        version = agents.current_version(tx, new.agent_id)
        if version is None:
            agents.get(tx, new.agent_id)  # another node may have just deleted it
            raise InvalidRequest("This agent has no published version. Publish one first.")
        new = new.model_copy(update={"timezone": new.timezone or "UTC"})
        return self.open(tx, caller, workspace_id, new_id(), new, version)

    def open(
        self,
        tx: Tx,
        caller: Caller,
        workspace_id: UUID,
        session_id: UUID,
        new: NewSession,
        version: AgentVersion,
        **origin: UUID,
    ) -> SessionBase:
        """`origin` names the session that this one is a fork or a replay of."""
        session = SessionBase(
            id=session_id,
            workspace_id=workspace_id,
            agent_id=new.agent_id,
            agent_version_id=version.id,
            display_name=new.display_name,
            status="idle",
            metadata=new.metadata,
            created_at=now(),
        )
        more = {
            "attachments": version.config.attachments.type == "enabled",
            "created_by_user_id": caller.id if isinstance(caller, UserCaller) else None,
            "created_by_key_id": caller.id if isinstance(caller, KeyCaller) else None,
        }
        tx.execute(sessions.insert(), session.model_dump() | more | origin)
        if labels := [{"session_id": session.id, "key": k, "value": v} for k, v in new.metadata.items()]:
            tx.execute(session_labels.insert(), labels)
        pins.freeze(tx, session.id, version.config)
        session_vaults.attach(tx, caller, workspace_id, session.id, new.vault_ids, version.config)
        created = SessionCreated(agent_id=new.agent_id, agent_version_id=version.id, timezone=new.timezone)
        self.log.append(tx, session.id, lambda _: [created])
        if new.budget:
            budgets.set_for_session(tx, session.id, new.budget)
        details = {"agent_id": new.agent_id, "agent_version_id": version.id, "vault_ids": new.vault_ids}
        audit.record(
            tx, caller, "session_created", ("session", session.id), workspace_id, run_id=None, **details
        )
        return session

    async def send(self, access: Access, message: Input, around: Around[Accepted] = _alone) -> Accepted:
        """Starts a run, or steers the one that is open."""
        images = await self.files.images(access, message.upload_ids) if self.files else {}
        try:
            return await self.write(access, lambda tx: self._send(tx, access, message, images), around)
        except backlog.Full as full:
            # With no run, nothing would read the waiting messages, and every later one would be refused too.
            if not full.is_being_read:
                resume = partial(backlog.resume, new_run_id=str(new_id()))
                await self.write(access, lambda tx: self.log.append(tx, access.session_id, resume))
            raise

    async def retry(self, access: Access, failed_run_id: UUID, around: Around[Accepted] = _alone) -> Accepted:
        await self.database.read(lambda tx: reads.require_run(tx, access.session_id, failed_run_id))
        return await self.write(access, lambda tx: self._retry(tx, access, failed_run_id), around)

    async def cancel(self, access: Access, around: Around[Cancelled] = _alone) -> Cancelled:
        return await self.write(access, lambda tx: self._cancel(tx, access), around)

    async def resolve(
        self, access: Access, call_id: str, decision: Allow | Deny, around: Around[ApprovalResolved] = _alone
    ) -> ApprovalResolved:
        """Decides an approval."""
        check = await prechecks.edited_arguments(self.log, access.session_id, call_id, decision)
        return await self.write(
            access, lambda tx: self._resolve(tx, access, call_id, decision, check), around
        )

    async def answer(
        self,
        access: Access,
        call_id: str,
        reply: Submitted | Declined,
        around: Around[InputResolved] = _alone,
    ) -> InputResolved:
        """Answers a form."""
        check = await prechecks.custom_answers(
            self.database, self.log, self.broker, access.session_id, call_id, reply
        )
        return await self.write(access, lambda tx: self._answer(tx, access, call_id, reply, check), around)

    async def revoke(self, access: Access, allowance_id: str) -> None:
        await self.write(access, lambda tx: self._revoke(tx, access, allowance_id))

    async def rename(self, access: Access, display_name: str) -> Session:
        def rename(tx: Tx) -> Session:
            access.audit(tx, "session_renamed")
            renamed = SessionRenamed(display_name=display_name, author="user")
            self.log.append(tx, access.session_id, lambda _: [renamed])
            return queries.shown(tx, access)

        return await self.write(access, rename, concurrent=False)

    def _send(self, tx: Tx, access: Access, message: Input, images: Mapping[UUID, Image]) -> Accepted:
        """`images` are what the model is shown of the uploads, by their ids."""
        if len(set(message.upload_ids)) < len(message.upload_ids):
            raise InvalidRequest("upload_ids names an upload more than once.")
        check_text(message.text, has_files=bool(message.upload_ids))
        if message.upload_ids and not self.files:
            raise InvalidRequest("upload_ids: this server keeps no attachments.")
        files = self.files.consume(tx, access.session_id, message.upload_ids) if self.files else []
        accept = partial(
            changes.accept,
            text=message.text,
            new_run_id=str(new_id()),
            attachments=[
                file.model_copy(update={"image_sha256": images[file.id].sha256})
                if file.id in images
                else file
                for file in files
            ],
            images=[images[file.id] for file in files if file.id in images],
            by=access.actor,
        )
        logged = self.log.append(tx, access.session_id, accept).rows[-1]
        assert isinstance(logged, MessageUser)
        steered, run_id = logged.source == "steer", UUID(logged.run_id)
        access.audit(tx, "message_sent", run_id, steered=steered)
        return Accepted(outcome="steered" if steered else "new_run", run_id=run_id)

    def _retry(self, tx: Tx, access: Access, failed_run_id: UUID) -> Accepted:
        run_id = new_id()
        retry = partial(
            changes.retry, failed_run_id=str(failed_run_id), new_run_id=str(run_id), by=access.actor
        )
        self.log.append(tx, access.session_id, retry)
        access.audit(tx, "run_retried", run_id, retry_of=failed_run_id)
        return Accepted(outcome="new_run", run_id=run_id)

    def _cancel(self, tx: Tx, access: Access) -> Cancelled:
        rows = self.log.take_over(tx, access.session_id, partial(changes.cancel, by=access.actor)).rows
        self.dispatch.abort(tx, access.session_id)
        run_id = next((UUID(row.run_id) for row in rows if isinstance(row, RunCancelled)), None)
        if run_id:
            access.audit(tx, "run_cancelled", run_id)
        return Cancelled(run_id=run_id)

    def _resolve(
        self, tx: Tx, access: Access, call_id: str, decision: Allow | Deny, check: approvals.Check
    ) -> ApprovalResolved:
        caller, session_id = access.caller, access.session_id
        if isinstance(caller, SessionCaller) and isinstance(decision, Allow) and not decision.is_plain:
            # Its holder may be anyone, who could then run the tool as they like with the vaults' secrets.
            raise Forbidden("A session token can only allow or deny a call as it is.")
        if isinstance(caller, SessionCaller) and decision.on_behalf_of:
            raise Forbidden("on_behalf_of: a session token decides only for its holder.")
        if not reads.ever_asked(tx, session_id, call_id, "approval"):
            raise NotFound("No call with this id has asked for approval in this session.")
        resolve = partial(
            approvals.resolve, call_id=call_id, decision=decision, check=check, now=now(), by=access.actor
        )
        resolved, *more = self.log.append(tx, session_id, resolve).rows
        assert isinstance(resolved, ApprovalResolved)
        run_id, edited = UUID(resolved.run_id), {"edited": True} if resolved.args_hash else {}
        person = decision.model_dump(include={"on_behalf_of"}, exclude_none=True)
        details = {"suspension_id": call_id, "answer": decision.decision, **edited, **person}
        access.audit(tx, "approval_resolved", run_id, **details)
        if more and isinstance(granted := more[0], AllowanceGranted):
            details = {"server": granted.server, "tool": granted.tool, **person}
            access.audit(tx, "session_allowance_granted", run_id, **details)
        return resolved

    def _revoke(self, tx: Tx, access: Access, allowance_id: str) -> None:
        revoke = partial(approvals.revoke, allowance_id=allowance_id, by=access.actor)
        [revoked] = self.log.append(tx, access.session_id, revoke).rows
        assert isinstance(revoked, AllowanceRevoked)
        access.audit(tx, "session_allowance_revoked", server=revoked.server, tool=revoked.tool)

    def _answer(
        self, tx: Tx, access: Access, call_id: str, reply: Submitted | Declined, check: forms.CustomCheck
    ) -> InputResolved:
        if not reads.ever_asked(tx, access.session_id, call_id, "input"):
            raise NotFound("No call with this id has shown a form in this session.")
        resolve = partial(
            forms.resolve, call_id=call_id, reply=reply, check_custom=check, now=now(), by=access.actor
        )
        resolved = self.log.append(tx, access.session_id, resolve).rows[0]
        assert isinstance(resolved, InputResolved)
        access.audit(tx, "input_resolved", UUID(resolved.run_id), suspension_id=call_id, answer=reply.type)
        return resolved


def check_text(text: str, *, has_files: bool) -> None:
    if not text.strip() and not has_files:
        raise InvalidRequest("text: a message with no file must not be blank.")
    if len(text.encode()) > MAX_TEXT_BYTES:
        raise InvalidRequest(f"text: a message may be at most {MAX_TEXT_BYTES} bytes of UTF-8.")
