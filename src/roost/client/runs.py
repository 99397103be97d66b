"""Following one run until it ends or needs a person. It goes by the log, so others may act too."""

from collections.abc import Callable, Iterable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from typing import Generic

from roost.client import streams
from roost.client.answers import OnApproval, OnForm, decide, fill_in
from roost.client.endpoint import Endpoint
from roost.client.errors import Conflict, InvalidRequest, NotFound, RunCancelled, RunFailed
from roost.client.feeds import items
from roost.client.streams import Event, Frame
from roost.client.sync_async import M
from roost.protocol import events
from roost.protocol.events import ApprovalRequested, InputRequested
from roost.protocol.frames import RunEnd
from roost.protocol.messages import Attachment, Block, StopReason, TextBlock, ToolCallBlock

OnEvent = Callable[[Frame], object]
_Ask = ApprovalRequested | InputRequested


@dataclass(frozen=True, slots=True)
class Reply:
    """The run completed. As a string, this is its text."""

    run_id: str
    text: str
    attachments: list[Attachment]  # that the agent gave during the run
    event: events.MessageAssistant = field(repr=False)

    @property
    def stop_reason(self) -> StopReason:
        """With `max_tokens` or `refusal`, the text is cut short or empty."""
        return self.event.stop_reason

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class Waiting:
    """The run can go no further until a person answers. Then `session.wait()` follows it on."""

    run_id: str
    approvals: list[ApprovalRequested]
    forms: list[InputRequested]

    def __str__(self) -> str:
        wanted = [f"approval of {call.tool or 'a call'}" for call in self.approvals]
        wanted += ["a form's answer"] * len(self.forms)
        return f"Waiting for {', '.join(wanted)}."


def text_of(event: events.MessageUser | events.MessageAssistant | events.ToolResult) -> str:
    """The text of a message or a result, without its thinking, calls and images."""
    blocks: Iterable[Block] = event.content if isinstance(event, events.ToolResult) else event.message.content
    return "".join(block.data.text for block in blocks if isinstance(block, TextBlock))


class _Run:
    """What a run's events add up to."""

    def __init__(self, run_id: str) -> None:
        self.id = run_id
        self.end: RunEnd | None = None
        self.calls: dict[str, _Ask | None] = {}  # the open ones, and what each asks of a person
        self._shows_calls = False  # not to a token that reads only messages, which gets no results either
        self._reply: events.MessageAssistant | None = None
        self._attachments: list[Attachment] = []

    def fold(self, event: events.InRun) -> None:
        match event:
            case events.MessageAssistant():
                self._reply = event
                blocks = event.message.content
                self.calls = {block.data.id: None for block in blocks if isinstance(block, ToolCallBlock)}
                self._shows_calls = bool(self.calls)
            case ApprovalRequested() | InputRequested():
                self.calls[event.call_id] = event
            case events.ApprovalResolved() | events.InputResolved():
                self.settle(event.call_id)
            case events.ToolResult():
                self.calls.pop(event.call_id, None)
            case events.AttachmentsAdded():
                self._attachments += event.attachments
            case events.RunCompleted() | events.RunFailed() | events.RunCancelled():
                self.end = event

    def settle(self, call_id: str) -> None:
        """The call no longer needs a person. It stays open until its result, if that will be shown."""
        if self._shows_calls:
            self.calls[call_id] = None
        else:
            self.calls.pop(call_id, None)

    @property
    def waiting(self) -> Waiting | None:
        """Only once no call is running, since one that is may yet ask too."""
        asks = self.calls.values()
        if not asks or not all(asks):
            return None
        approvals = [ask for ask in asks if isinstance(ask, ApprovalRequested)]
        return Waiting(self.id, approvals, [ask for ask in asks if isinstance(ask, InputRequested)])

    def result(self) -> Reply:
        match self.end:
            case events.RunFailed(error=error, code=code):
                raise RunFailed(error, run_id=self.id, code=code)
            case events.RunCancelled(cancelled_by_name=name):
                raise RunCancelled(f"The run was stopped{f' by {name}' if name else ''}.", run_id=self.id)
        assert self._reply
        return Reply(self.id, text_of(self._reply), self._attachments, self._reply)


@dataclass
class Follower(Generic[M]):
    session: Endpoint[M]
    on_approval: OnApproval | None
    on_form: OnForm | None
    on_event: OnEvent | None
    wait_for_people: bool
    reported_seq: int  # `on_event` has had everything up to here

    def __post_init__(self) -> None:
        self._seq = self._head = 0
        self._asked: set[int] = set()

    async def follow(self, run_id: str | None) -> Reply | Waiting:
        run, backlog = await self._so_far(run_id)
        for event in backlog:
            if not run.end:
                await self._take(run, event)
        live = self.on_event is not None
        async with aclosing(items(streams.stream(self.session, self._seq, live, live))) as frames:
            while not run.end:
                if waiting := await self._attend(run):
                    return waiting
                await self._take(run, await anext(frames))
        return run.result()

    async def _so_far(self, run_id: str | None) -> tuple[_Run, list[Event]]:
        """From the run's start, because a message that steers joins a run that may be waiting already."""
        backlog: list[Event] = []
        async with aclosing(items(streams.log(self.session, "desc", first_page=10))) as newest_first:
            async for event in newest_first:
                backlog.append(event)
                if isinstance(event, events.RunQueued):
                    if run_id in (None, event.run_id):
                        return _Run(event.run_id), backlog[::-1]
                    backlog.clear()
        raise NotFound("The session has no such run." if run_id else "The session has had no run yet.")

    async def _take(self, run: _Run, frame: Frame) -> None:
        if isinstance(frame, events.Logged):
            self._seq = frame.seq
            if isinstance(frame, events.InRun):
                run.fold(frame)
            if frame.seq <= self.reported_seq:
                return
        if self.on_event:
            self.reported_seq = max(self.reported_seq, self._seq)
            await self.session.mode.call_back(self.on_event, frame)

    async def _attend(self, run: _Run) -> Waiting | None:
        """Puts what is open to the callbacks, and gives what they leave to someone else."""
        while True:
            ask = next((ask for ask in run.calls.values() if ask and self._should_put(ask)), None)
            waiting = None if self.wait_for_people else run.waiting
            if not (ask or waiting) or await self._is_behind():
                return None
            if ask is None:
                return waiting
            self._asked.add(ask.seq)
            if await self._put(ask):
                run.settle(ask.call_id)

    def _should_put(self, ask: _Ask) -> bool:
        callback = self.on_approval if isinstance(ask, ApprovalRequested) else self.on_form
        return callback is not None and ask.seq not in self._asked

    async def _is_behind(self) -> bool:
        """What looks open may be settled further on in the stream, as after a reconnection."""
        if self._seq >= self._head:
            self._head = await streams.last_seq(self.session, self._seq)
        return self._seq < self._head

    async def _put(self, ask: _Ask) -> bool:
        """Whether it is now settled, by this answer or by an earlier one of someone else's."""
        callback: Callable[..., object] | None
        callback = self.on_approval if isinstance(ask, ApprovalRequested) else self.on_form
        assert callback
        answer = await self.session.mode.call_back(callback, ask)
        if answer is None:
            return False
        with suppress(Conflict):
            if isinstance(ask, ApprovalRequested):
                await decide(self.session, ask.call_id, answer)
            else:
                await self._fill_in(ask, answer)
        return True

    async def _fill_in(self, form: InputRequested, answer: object) -> None:
        """A tool may ask several forms under one call id, and a late answer must not land on the next."""
        if await self._is_settled(form):
            return
        try:
            await fill_in(self.session, form.call_id, answer)
        except InvalidRequest:
            if not await self._is_settled(form):
                raise

    async def _is_settled(self, form: InputRequested) -> bool:
        since = [event async for event in items(streams.log(self.session, "asc", self._seq))]
        return any(isinstance(each, events.InputResolved) and each.call_id == form.call_id for each in since)
