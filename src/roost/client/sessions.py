"""Sessions, and all that can be done in one."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, Literal, Unpack, overload
from uuid import UUID

from roost.client import answers, streams
from roost.client.answers import Allow, Answers, Decline, Deny, OnApproval, OnForm
from roost.client.apps import App
from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.errors import InvalidRequest
from roost.client.feeds import Feed, Pages, items
from roost.client.files import Attachments, Sandboxes, Volume
from roost.client.keys import SessionTokens
from roost.client.runs import Follower, OnEvent, Reply, Waiting
from roost.client.streams import Event, Frame
from roost.client.sync_async import M, operation
from roost.client.tools import Tool
from roost.client.transfers import Download, FilePath, upload
from roost.protocol import sessions
from roost.protocol.approvals import Allowance, Allowances
from roost.protocol.attachments import Upload
from roost.protocol.base import Order
from roost.protocol.budgets import Budget, Limits
from roost.protocol.events import ApprovalResolved, InputResolved
from roost.protocol.frames import RunEnd
from roost.protocol.requests import ModelRequest
from roost.protocol.rewind import Comparison
from roost.protocol.runs import RunUsage
from roost.protocol.sessions import Accepted, Cancelled, CreatedReceipt, NewToken, SessionState, WaitingCount

SessionInfo = sessions.Session


class Session(Resource[M]):
    """One conversation. It holds no connection, and any number of these may stand for the same session."""

    def __init__(self, at: Endpoint[M], session_id: UUID, token: str | None = None) -> None:
        super().__init__(at / session_id)
        self.id = session_id
        self.token = token  # from `sessions.create`, unless that was a replay
        self.attachments = Attachments(self._at)
        self.volume = Volume(self._at)
        self.sandboxes = Sandboxes(self._at / "sandboxes")
        self.tokens = SessionTokens(self._at / "tokens")
        self._all = at
        self._reported_seq = 0

    def __repr__(self) -> str:
        return f"<Session {self.id}>"

    @operation
    async def run(
        self,
        text: str,
        *,
        files: Sequence[FilePath | Upload] = (),
        idempotency_key: Id | None = None,
        on_approval: OnApproval | None = None,
        on_form: OnForm | None = None,
        on_event: OnEvent | None = None,
        wait_for_people: bool = False,
        timeout_secs: float | None = None,
    ) -> Reply | Waiting:
        """`send`, and then `wait` for the run that took the message."""
        async with self._within(timeout_secs):
            accepted = await self._send(text, files, idempotency_key)
            return await self._follow(accepted.run_id, on_approval, on_form, on_event, wait_for_people)

    @operation
    async def send(
        self, text: str, *, files: Sequence[FilePath | Upload] = (), idempotency_key: Id | None = None
    ) -> Accepted:
        """Starts a run, or steers the open one, and returns at once."""
        return await self._send(text, files, idempotency_key)

    @operation
    async def wait(
        self,
        run_id: Id | None = None,
        *,
        on_approval: OnApproval | None = None,
        on_form: OnForm | None = None,
        on_event: OnEvent | None = None,
        wait_for_people: bool = False,
        timeout_secs: float | None = None,
    ) -> Reply | Waiting:
        """Follows a run, by default the latest, to its reply or to what no callback has answered.

        Raises `RunFailed`, `RunCancelled` or `TimeoutError`. Leaving early never stops the run.
        """
        async with self._within(timeout_secs):
            return await self._follow(run_id, on_approval, on_form, on_event, wait_for_people)

    @operation
    async def cancel(self) -> Cancelled:
        """Stops the open run, if there is one."""
        return await (self._at / "cancel").post(Cancelled)

    @operation
    async def retry(self, run_id: Id) -> Accepted:
        """Starts a run that goes on from where the latest one failed."""
        return await (self._at / "runs" / run_id / "retry").post(Accepted)

    @operation
    async def allow(
        self,
        call_id: str,
        *,
        arguments: Json | None = None,
        for_session: bool = False,
        on_behalf_of: str | None = None,
    ) -> ApprovalResolved:
        """`arguments` replace the model's. With `for_session`, the tool's later calls do not ask."""
        return await answers.decide(self._at, call_id, Allow(arguments, for_session, on_behalf_of))

    @operation
    async def allowances(self) -> list[Allowance]:
        """The tools that were allowed for the rest of the session."""
        return (await (self._at / "allowances").get(Allowances)).items

    @operation
    async def revoke_allowance(self, allowance_id: str) -> None:
        await (self._at / "allowances" / allowance_id).delete()

    @operation
    async def deny(
        self, call_id: str, message: str | None = None, *, on_behalf_of: str | None = None
    ) -> ApprovalResolved:
        return await answers.decide(self._at, call_id, Deny(message, on_behalf_of))

    @operation
    async def answer(self, call_id: str, values: Answers) -> InputResolved:
        """Submits a form, with a value for each question's id. None skips a question."""
        return await answers.fill_in(self._at, call_id, values)

    @operation
    async def decline(self, call_id: str, message: str | None = None) -> InputResolved:
        return await answers.fill_in(self._at, call_id, Decline(message))

    def serve(self, *tools: Tool[..., Any], name: str = "app", lease_secs: int = 60) -> App[M]:
        """Offers tools to the model for the length of a `with` block."""
        return App(self._at, tools, name, lease_secs)

    def events(
        self,
        *,
        order: Order = "asc",
        after_seq: int | None = None,
        before_seq: int | None = None,
        limit: int | None = None,
    ) -> Pages[Event, M]:
        """The log so far, oldest first."""
        return streams.log(self._at, order, after_seq, before_seq, limit)

    @overload
    def stream(
        self, *, after_seq: int = 0, deltas: Literal[False] = False, output: Literal[False] = False
    ) -> Feed[Event, M]: ...
    @overload
    def stream(self, *, after_seq: int = 0, deltas: bool = False, output: bool = False) -> Feed[Frame, M]: ...
    def stream(self, *, after_seq: int = 0, deltas: bool = False, output: bool = False) -> Feed[Any, M]:
        """The log, and then whatever happens, without end. It reconnects with no gap and no repeat."""
        return streams.stream(self._at, after_seq, deltas, output)

    @operation
    async def last_seq(self) -> int:
        """The `after_seq` of a stream that starts from now."""
        return await streams.last_seq(self._at)

    def image(self, sha256: str) -> Download[M]:
        """An image that the model was shown."""
        return Download(self._at / "images" / sha256)

    def result(self, call_id: str) -> Download[M]:
        """The whole of a tool's result that was cut, in UTF-8."""
        return Download(self._at / "results" / call_id)

    def export(self, format: Literal["jsonl", "markdown"] = "jsonl") -> Download[M]:
        return Download(self._at / "export", {"format": format})

    @operation
    async def request(self, seq: int) -> ModelRequest:
        """What the model was sent for the `message_assistant` at `seq`."""
        return await (self._at / "events" / seq / "request").get(ModelRequest)

    @operation
    async def usage(self, run_id: Id) -> RunUsage:
        return await (self._at / "runs" / run_id / "usage").get(RunUsage)

    @operation
    async def budget(self) -> Budget:
        return await (self._at / "budget").get(Budget)

    @operation
    async def set_budget(
        self, *, tokens: int | None = None, cost: int | None = None, model_calls: int | None = None
    ) -> Budget:
        """A limit that is not given is removed."""
        return await (self._at / "budget").put(
            Budget, given(tokens=tokens, cost=cost, model_calls=model_calls)
        )

    @operation
    async def fork(
        self,
        seq: int,
        *,
        text: str | None = None,
        agent_version: int | None = None,
        display_name: str | None = None,
        metadata: Mapping[str, str] | None = None,
        vault_ids: Sequence[Id] | None = None,
        budget: Limits | Json | None = None,
        session_token: NewToken | Json | None = None,
        idempotency_key: Id | None = None,
    ) -> "Session[M]":
        """A new session with the conversation up to the message at `seq`. From a person's, it has a run."""
        new = given(
            seq=seq,
            text=text,
            agent_version=agent_version,
            display_name=display_name,
            metadata=metadata,
            vault_ids=vault_ids,
            budget=budget,
            session_token=session_token,
        )
        created = await (self._at / "forks").slow.post(_Created, new, key=idempotency_key)
        return Session(self._all, created.id, created.session_token)

    @operation
    async def replay(
        self,
        *,
        agent_version: int | None = None,
        budget: Limits | Json | None = None,
        idempotency_key: Id | None = None,
    ) -> "Session[M]":
        """Starts a session in which that version, or the latest, hears these messages. No tool runs there."""
        new = given(agent_version=agent_version, budget=budget)
        started = await (self._at / "replays").slow.post(SessionInfo, new, key=idempotency_key)
        return Session(self._all, started.id)

    @operation
    async def comparison(self, *, wait: bool = False) -> Comparison:
        """Of a replay with its original. With `wait`, once the replay has ended."""
        while wait:
            seq = await streams.last_seq(self._at)
            if (await self._at.get(SessionInfo)).status == "idle":
                break
            async with aclosing(items(streams.stream(self._at, seq, False, False))) as frames:
                while not isinstance(await anext(frames), RunEnd):
                    pass
        return await (self._at / "comparison").get(Comparison)

    @operation
    async def info(self) -> SessionInfo:
        return await self._at.get(SessionInfo)

    @operation
    async def update(self, *, display_name: str) -> SessionInfo:
        return await self._at.patch(SessionInfo, {"display_name": display_name})

    @operation
    async def delete(self) -> None:
        await self._at.delete()

    @asynccontextmanager
    async def _within(self, secs: float | None) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(secs) as limit:
                yield
        except TimeoutError:
            if not limit.expired():
                raise  # a callback's own
            raise TimeoutError(
                f"Session {self.id} gave no reply in {secs} s. Its run was not stopped."
            ) from None

    async def _send(self, text: str, files: Sequence[FilePath | Upload], key: Id | None) -> Accepted:
        if isinstance(files, str | os.PathLike):
            raise TypeError("`files` is a list, even of one file.")
        ids = []
        for index, file in enumerate(files):
            if not isinstance(file, Upload):
                # Under keys of their own, so that a repeat names the same uploads and is the same message.
                query, own_key = {"name": Path(file).name}, f"{key}/{index}" if key else None
                file = await upload(self._at / "uploads", Upload, "POST", file, None, query, own_key)
            ids.append(file.id)
        message = {"type": "input", "text": text, "upload_ids": ids}
        return await (self._at / "events").post(Accepted, message, key=key)

    async def _follow(
        self,
        run_id: Id | None,
        on_approval: OnApproval | None,
        on_form: OnForm | None,
        on_event: OnEvent | None,
        wait_for_people: bool,
    ) -> Reply | Waiting:
        follower = Follower(self._at, on_approval, on_form, on_event, wait_for_people, self._reported_seq)
        try:
            return await follower.follow(None if run_id is None else str(run_id))
        finally:
            self._reported_seq = max(self._reported_seq, follower.reported_seq)


class _Created(CreatedReceipt):
    session_token: str | None = None


class Sessions(Resource[M]):
    @operation
    async def create(
        self,
        agent_id: Id,
        *,
        display_name: str | None = None,
        metadata: Mapping[str, str] | None = None,
        vault_ids: Sequence[Id] | None = None,
        session_token: NewToken | Json | None = None,
        budget: Limits | Json | None = None,
        timezone: str | None = None,
        idempotency_key: Id | None = None,
    ) -> Session[M]:
        new = given(
            agent_id=agent_id,
            display_name=display_name,
            metadata=metadata,
            vault_ids=vault_ids,
            session_token=session_token,
            budget=budget,
            timezone=timezone,
        )
        created = await self._at.post(_Created, new, key=idempotency_key)
        return Session(self._at, created.id, created.session_token)

    def open(self, session_id: Id) -> Session[M]:
        """An existing session. This makes no request."""
        try:
            return Session(self._at, UUID(str(session_id)))
        except ValueError:
            raise InvalidRequest(f"{session_id!r} is not a session's id, which is a UUID.") from None

    def list(
        self,
        *,
        agent_id: Id | None = None,
        created_by: Id | None = None,
        state: SessionState | None = None,
        search: str | None = None,
        metadata: Mapping[str, str] | None = None,
        **paging: Unpack[Paging],
    ) -> Pages[SessionInfo, M]:
        filters = given(
            agent_id=agent_id, created_by=created_by, state=state, search=search, metadata=metadata
        )
        return self._at.pages(SessionInfo, filters, **paging)

    @operation
    async def count_waiting(self) -> int:
        """How many wait for an approval or a form's answer."""
        return (await (self._at / "waiting-count").get(WaitingCount)).count
