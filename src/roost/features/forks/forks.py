"""A new session that begins with a copy of another's log, files and volume."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial
from uuid import UUID

from roost.agents import agents
from roost.db.database import Database, Tx
from roost.engine import changes
from roost.engine.actor import Actor
from roost.engine.fold import fold
from roost.engine.private_rows import Row
from roost.engine.replay import forks
from roost.engine.turns import Image
from roost.features.forks.session_files import SessionFiles
from roost.features.forks.staged_session import SessionStaging, StagedSession
from roost.features.volumes.volumes import Volumes
from roost.log import reads, states
from roost.log.rows import NoSession, next_fork, read
from roost.packages import pins
from roost.protocol.agents import AgentVersion
from roost.protocol.base import new_id
from roost.protocol.errors import Conflict, InvalidRequest, NotFound
from roost.protocol.events import MessageAssistant, MessageUser, SessionForked, SessionRenamed
from roost.protocol.messages import ImageBlock
from roost.protocol.rewind import NewFork
from roost.protocol.sessions import NewSession, Session, SessionBase
from roost.sessions import queries
from roost.sessions.access import Access
from roost.sessions.attachments import AttachmentCopies
from roost.sessions.commands import Sessions, check_text
from roost.storage.blobs import Blobs

MAX_LOG_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True, slots=True)
class _Plan:
    source: Session
    version: AgentVersion
    earlier: SessionForked | None  # if the message is itself a copy, where its copying ends
    shared: states.Folded  # the rows before the message
    reply_rows: list[Row]  # the reply, if the message is one, and the outcomes of its open calls
    message: MessageUser | MessageAssistant
    files: SessionFiles


@dataclass(frozen=True, slots=True)
class Forks:
    database: Database
    sessions: Sessions
    blobs: Blobs
    volumes: Volumes
    staging: SessionStaging
    attachment_copies: AttachmentCopies | None

    @asynccontextmanager
    async def prepared(self, access: Access, new: NewFork) -> AsyncIterator[Callable[[Tx], SessionBase]]:
        """Copies the session, and yields the write that creates the fork. Without it, the copy is purged."""
        source_id = access.session_id
        size = await self.database.read(lambda tx: reads.size(tx, source_id, before=new.seq))
        if size > MAX_LOG_BYTES:
            raise Conflict(
                f"A fork may copy at most {MAX_LOG_BYTES} bytes of log. Fork from an earlier message."
            )
        async with self.staging.slot(size):
            files = SessionFiles(source_id, self.attachment_copies)
            plan = await self.database.read(partial(_plan, files, new))
            async with self.staging.staged() as staged:
                session_id = staged.session_id
                await self._copy_log(source_id, staged, until=plan.shared.state.seq)
                await files.copy(self.blobs, session_id)
                async with self.volumes.copied(source_id, plan.version.config) as assign_volume:

                    def create(tx: Tx) -> SessionBase:
                        staged.keep(tx)
                        session = self._create(tx, access, new, plan, session_id)
                        assign_volume(tx, session_id)
                        return session

                    yield create

    async def _copy_log(self, source_id: UUID, staged: StagedSession, until: int) -> None:
        copy_some = partial(
            self.sessions.log.copy_some, source_id=source_id, session_id=staged.session_id, until=until
        )
        seq = 1  # the fork logs its own first row
        while seq < until:
            seq = await staged.write(partial(copy_some, after=seq))

    def _create(self, tx: Tx, access: Access, new: NewFork, plan: _Plan, session_id: UUID) -> SessionBase:
        source, caller = plan.source, access.caller
        if not reads.head(tx, source.id):
            raise NoSession
        fields = NewSession(
            agent_id=source.agent_id,
            display_name=source.display_name if new.display_name is None else new.display_name,
            metadata=source.metadata if new.metadata is None else new.metadata,
            vault_ids=new.vault_ids,
            budget=new.budget,
            timezone=plan.shared.state.dates.timezone,
        )
        session = self.sessions.open(
            tx, caller, source.workspace_id, session_id, fields, plan.version, forked_from=source.id
        )
        if plan.version.id == source.agent_version_id:
            pins.copy(tx, source.id, session_id)
        earlier = plan.earlier
        forked = SessionForked(
            from_session_id=source.id,
            from_seq=new.seq,
            from_agent_version_id=earlier.from_agent_version_id if earlier else source.agent_version_id,
            logged_in_session_id=(earlier.logged_in_session_id or earlier.from_session_id)
            if earlier
            else None,
            forked_by=access.actor.id,
            forked_by_name=access.actor.name,
        )
        same_version = plan.version.id == forked.from_agent_version_id
        closing = forks.closing_rows(
            fold(plan.shared.state, plan.reply_rows), forked, same_version=same_version
        )
        # The copied rows may have named it otherwise.
        author = source.display_name_author if new.display_name is None else "user"
        named = SessionRenamed(display_name=session.display_name, author=author)
        self.sessions.log.branch(tx, session_id, plan.shared, [*plan.reply_rows, named, *closing])
        plan.files.confirm(tx, session_id)
        access.audit(tx, "session_forked", fork_id=session_id, seq=new.seq, edited=new.text is not None)
        if not isinstance(sent := plan.message, MessageUser):
            return session
        images = [
            Image(**dict(block.data)) for block in sent.message.content if isinstance(block, ImageBlock)
        ]
        text, by = (
            (sent.message.text, Actor(sent.sent_by, sent.sent_by_name))
            if new.text is None
            else (new.text, access.actor)
        )
        self.sessions.log.append(
            tx,
            session_id,
            lambda state: changes.accept(
                state, text, str(new_id()), sent.attachments, images, by, is_copy=True
            ),
        )
        return session.model_copy(update={"status": "active"})


def _plan(files: SessionFiles, new: NewFork, tx: Tx) -> _Plan:
    source_id = files.source_id
    source = queries.get(tx, source_id)
    # An older version may have a tool that was since taken away, and a replay can be on any.
    least = agents.get(tx, source.agent_id).latest_version if source.replay_of else source.agent_version
    version = agents.numbered_version(tx, source.agent_id, new.agent_version or least)
    if version.version < least:
        raise InvalidRequest(f"agent_version: a fork of this session must be on version {least} or later.")
    rows = read(tx, source_id, after=new.seq - 1)
    message = next(rows, None)
    if not isinstance(message, MessageUser | MessageAssistant):
        raise NotFound("seq: this session has no message with this seq.")
    if new.text is not None:
        if isinstance(message, MessageAssistant):
            raise InvalidRequest("text: only a person's message can be edited.")
        check_text(new.text, has_files=bool(message.attachments))
    # A message that began a run comes just after that run's `run_queued`, and the fork queues its own.
    began_run = isinstance(message, MessageUser) and message.source == "client"
    shared = states.folded_to(tx, source_id, new.seq - 1 - began_run, files.collect)
    reply_rows = list(files.collecting(forks.rows_to_copy(shared.state, message, rows)))
    files.collect(message)
    return _Plan(source, version, next_fork(tx, source_id, after=new.seq), shared, reply_rows, message, files)
