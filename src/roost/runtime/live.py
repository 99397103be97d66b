"""Live fan-out within one process."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from uuid import UUID

from roost.db.database import Database, Tx
from roost.log.rows import Stored
from roost.protocol.errors import TooManyRequests
from roost.runtime.call_output import CallOutput
from roost.runtime.channel import Channel
from roost.runtime.preview import Preview
from roost.runtime.reader import Extras, Reader
from roost.security import descriptors


class Admission(NamedTuple):
    """What a stream was opened with."""

    kind: str
    credential: UUID  # a user, a key or a session token
    rests_on: UUID | None  # the user's login, or the token's issuer
    workspace_id: UUID


class Live:
    def __init__(self, database: Database, streams_per_credential: int) -> None:
        self._database = database
        self._limit = streams_per_credential
        self._channels: dict[UUID, Channel] = {}
        self._streams: defaultdict[UUID, dict[Reader, Admission]] = defaultdict(dict)  # by credential
        self._open_streams = 0
        self._token_streams: Counter[UUID] = Counter()  # by session
        self._closing = False
        self.evictions = 0
        self.on_deleted: list[Callable[[UUID], object]] = []  # in a cluster a hint, which may be lost

    def publish(self, session_id: UUID, rows: Sequence[Stored]) -> None:
        if channel := self._channels.get(session_id):
            channel.add(rows)

    @contextmanager
    def preview(
        self, session_id: UUID, run_id: str, model_call_id: str, seen_seq: int, epoch: int
    ) -> Iterator[Preview]:
        """Leave this only when the reply is logged, so that a reader who joins meanwhile still sees it."""
        with self._channel(session_id) as channel:
            preview = channel.preview = Preview(run_id, model_call_id, seen_seq, channel.notify)
            try:
                yield preview
            except BaseException:
                preview.discard()
                raise
            finally:
                if channel.preview is preview:
                    channel.preview = None

    @contextmanager
    def call_output(self, session_id: UUID, call_id: str) -> Iterator[CallOutput]:
        """Leave this before the call's result is logged, so that no output follows that."""
        with self._channel(session_id) as channel:
            call_output = CallOutput(call_id, channel.notify)
            channel.call_outputs.append(call_output)
            try:
                yield call_output
            finally:
                channel.call_outputs = [each for each in channel.call_outputs if each is not call_output]

    @contextmanager
    def reader(
        self, session_id: UUID, admission: Admission, after_seq: int, extras: Extras
    ) -> Iterator[Reader]:
        credential = admission.credential
        if len(self._streams[credential]) >= self._limit:
            raise TooManyRequests(
                f"This credential already has {self._limit} streams open. Close one, or have the "
                "administrator raise ROOST_MAX_STREAMS_PER_CREDENTIAL."
            )
        if self._open_streams >= descriptors.for_streams():
            raise TooManyRequests("The server has as many streams open as its limit on open files allows.")
        with self._channel(session_id) as channel:
            reader = Reader(self._database, session_id, channel, after_seq, extras)
            if self._closing:
                reader.close()
            channel.waiters.add(reader.changed)
            self._streams[credential][reader] = admission
            self._open_streams += 1
            try:
                yield reader
            finally:
                self._open_streams -= 1
                channel.waiters.remove(reader.changed)
                del self._streams[credential][reader]
                if not self._streams[credential]:
                    del self._streams[credential]

    @contextmanager
    def token_stream(self, session_id: UUID, limit: int) -> Iterator[None]:
        """Counts a stream of one of the session's tokens. They share the limit, however many they are."""
        if self._token_streams[session_id] >= limit:
            raise TooManyRequests(
                f"This session's tokens already have {limit} streams open. Close one, or have the "
                "administrator raise ROOST_MAX_TOKEN_STREAMS_PER_SESSION."
            )
        self._token_streams[session_id] += 1
        try:
            yield
        finally:
            self._token_streams[session_id] -= 1
            if not self._token_streams[session_id]:
                del self._token_streams[session_id]

    def close(self, session_id: UUID) -> None:
        """The session has been deleted."""
        if channel := self._channels.get(session_id):
            channel.close()
        for forget in self.on_deleted:
            forget(session_id)

    def sessions(self) -> list[UUID]:
        return list(self._channels)

    def admissions(self) -> set[Admission]:
        return {admission for streams in self._streams.values() for admission in streams.values()}

    def cut(self, admissions: Collection[Admission]) -> None:
        for credential in {admission.credential for admission in admissions}:
            for reader, admission in self._streams.get(credential, {}).items():
                if admission in admissions:
                    reader.cut()

    def evict(self, tx: Tx, credential: UUID) -> None:
        """Ends the streams of a user, login, key or token, and those of the tokens that it issued.

        Whoever still has access reconnects, losing nothing.
        """
        tx.after_commit(lambda: self._evict(credential))

    async def ready(self, session_id: UUID) -> None:
        """Returns once the session's readers are sure to get whatever is published next."""

    def fetch_previews(self, session_id: UUID, *, at_work: bool) -> None:
        """Call after `ready`, with whether the session has been found at work since."""

    def close_all(self) -> None:
        self._closing = True
        for channel in self._channels.values():
            channel.close()

    def _evict(self, credential: UUID) -> None:
        self.evictions += 1
        self.cut({each for each in self.admissions() if credential in (each.credential, each.rests_on)})

    @contextmanager
    def _channel(self, session_id: UUID) -> Iterator[Channel]:
        channel = self._channels.get(session_id) or self._channels.setdefault(session_id, Channel())
        channel.holders += 1
        try:
            yield channel
        finally:
            channel.holders -= 1
            if not channel.holders:
                del self._channels[session_id]
