"""Playing a past session to an agent version, and comparing the two."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial, reduce
from typing import Literal
from uuid import UUID

from roost.agents import agents
from roost.db import slices
from roost.db.database import Database, Tx
from roost.db.pacing import paced
from roost.engine.private_rows import ReplayPlanned, Row
from roost.engine.replay import comparison, replay
from roost.engine.replay.recorder import record
from roost.engine.replay.recording import Exchange, Recording
from roost.engine.state import State
from roost.features.forks.session_files import SessionFiles
from roost.features.forks.staged_session import SessionStaging
from roost.log import append, reads, states
from roost.log.rows import NoSession, read
from roost.protocol.agents import AgentVersion
from roost.protocol.base import new_id
from roost.protocol.budgets import Spending
from roost.protocol.errors import Conflict, NotFound
from roost.protocol.events import RunCancelled, RunCompleted, RunFailed, RunQueued
from roost.protocol.rewind import ComparedSide, Comparison, NewReplay
from roost.protocol.sessions import NewSession, Session
from roost.sessions import queries
from roost.sessions.access import Access
from roost.sessions.attachments import AttachmentCopies
from roost.sessions.commands import Sessions
from roost.storage.blobs import Blobs
from roost.usage import budgets

MAX_LOG_BYTES = 32 * 1024 * 1024

_STATUSES: dict[type, Literal["failed", "cancelled"]] = {RunFailed: "failed", RunCancelled: "cancelled"}


@dataclass(frozen=True, slots=True)
class Replays:
    database: Database
    sessions: Sessions
    blobs: Blobs
    staging: SessionStaging
    attachment_copies: AttachmentCopies | None

    @asynccontextmanager
    async def prepared(self, access: Access, new: NewReplay) -> AsyncIterator[Callable[[Tx], Session]]:
        """Copies the recording and the files, and yields the write that starts the replay."""
        size = await self.database.read(lambda tx: reads.size(tx, access.session_id))
        if size > MAX_LOG_BYTES:
            raise Conflict(
                f"This session's log is over {MAX_LOG_BYTES} bytes, which is the most that is replayed."
            )
        files = SessionFiles(access.session_id, self.attachment_copies)
        async with self.staging.slot(size):
            source, version, parts = await self.database.read(partial(_plan, files, new))
            dates = (await self.database.read(lambda tx: states.folded_to(tx, source.id, 1))).state.dates
            files.results.clear()  # a replay is given the recorded pages of a long result
            async with self.staging.staged() as staged:
                session_id = staged.session_id
                shared = states.Folded(State(seq=1, dates=dates), 0)  # `open` logs the first row
                for part in parts[:-1]:
                    shared = await staged.write(
                        partial(append.stage, session_id=session_id, before=shared, record=part)
                    )
                await files.copy(self.blobs, session_id)

                def start(tx: Tx) -> Session:
                    if not reads.head(tx, source.id):
                        raise NoSession
                    staged.keep(tx)
                    fields = NewSession(
                        agent_id=source.agent_id,
                        display_name=source.display_name,
                        budget=new.budget,
                        timezone=dates.timezone,
                    )
                    self.sessions.open(
                        tx,
                        access.caller,
                        source.workspace_id,
                        session_id,
                        fields,
                        version,
                        replay_of=source.id,
                    )
                    files.confirm(tx, session_id)
                    self.sessions.log.branch(tx, session_id, shared, parts[-1:])
                    self.sessions.log.append(tx, session_id, _begin)
                    access.audit(tx, "session_replayed", replay_id=session_id, agent_version_id=version.id)
                    return queries.get(tx, session_id)

                yield start


def _begin(state: State) -> list[Row]:
    assert state.replay
    return replay.begin(state.replay, str(new_id()))


def compare(tx: Tx, session_id: UUID, *, with_spending: bool) -> Comparison:
    session = queries.get(tx, session_id)
    if not session.replay_of:
        raise NotFound("This session is not a replay.")
    milestones: list[Row] = []

    def with_milestones(rows: Iterator[Row]) -> Iterator[Row]:
        for row in rows:
            if isinstance(row, ReplayPlanned | RunQueued | RunCompleted | RunFailed | RunCancelled):
                milestones.append(row)
            yield row

    replayed = record(with_milestones(read(tx, session_id)))
    if not (parts := [row for row in milestones if isinstance(row, ReplayPlanned)]):
        raise NoSession
    planned, last = parts[0], milestones[-1]
    original = reduce(Recording.followed_by, (part.recording for part in parts)).exchanges
    # A run's end and the next one's start are one commit, but may be on two pages of the log.
    is_whole = isinstance(last, RunCompleted) and len(replayed.exchanges) == len(original)
    steps = list(comparison.steps(original, replayed.exchanges, is_whole=is_whole))
    ours = budgets.of_session(tx, session_id).spent if with_spending else None
    return Comparison(
        status="completed" if is_whole else _STATUSES.get(type(last), "running"),
        error=last.error if isinstance(last, RunFailed) else None,
        original=ComparedSide(
            session_id=session.replay_of, agent_version=planned.agent_version, spent=ours and planned.spent
        ),
        replayed=ComparedSide(session_id=session_id, agent_version=session.agent_version, spent=ours),
        steps=steps,
        parts_at=next((at for at, step in enumerate(steps) if step.differs), None),
        calls_part_at=next((at for at, step in enumerate(steps) if step.differs == "calls"), None),
    )


def _plan(files: SessionFiles, new: NewReplay, tx: Tx) -> tuple[Session, AgentVersion, list[ReplayPlanned]]:
    source = queries.get(tx, files.source_id)
    number = new.agent_version or agents.get(tx, source.agent_id).latest_version
    version = agents.numbered_version(tx, source.agent_id, number or source.agent_version)
    recording = record(files.collecting(read(tx, source.id)))
    if not recording.exchanges:
        raise Conflict("This session has no reply yet, so there is nothing to replay.")
    spent = budgets.of_session(tx, source.id).spent or Spending()
    planned = partial(ReplayPlanned, agent_version=source.agent_version, spent=spent)
    return source, version, [planned(recording=part) for part in _in_parts(recording)]


def _in_parts(whole: Recording) -> Iterator[Recording]:
    """Splits it into parts that each fit one short write. `Recording.followed_by` joins them again."""

    def pieces() -> Iterator[Recording]:
        yield Recording(exchanges=[], tools=whole.tools)
        for exchange in whole.exchanges:
            for message in exchange.messages:
                yield Recording(exchanges=[Exchange(messages=[message], replies=[])], tools=[])
            for reply in exchange.replies:
                yield Recording(exchanges=[Exchange(messages=[], replies=[reply])], tools=[])

    for some in slices.split(paced(pieces()), lambda piece: len(piece.model_dump_json())):
        yield reduce(Recording.followed_by, paced(some))
