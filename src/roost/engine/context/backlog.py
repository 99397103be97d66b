"""Messages that the model has not read: how many may wait, and which of them one reply reads."""

from collections.abc import Sequence
from itertools import accumulate, islice

from roost.engine.private_rows import InputDeferred, Row
from roost.engine.reminders import is_reminder
from roost.engine.state import State
from roost.engine.turns import UserTurn
from roost.protocol.errors import TooManyRequests
from roost.protocol.events import RunQueued

MAX_MESSAGES = 256
MAX_BYTES = 8 * 1024 * 1024  # as stored. The largest message, 1 MiB of control characters, takes 6 MiB
RETRY_AFTER_SECS = 5


class Full(TooManyRequests):
    def __init__(self, *, is_being_read: bool) -> None:
        super().__init__(
            f"This message was not accepted: a session holds at most {MAX_MESSAGES} unread messages, of "
            f"{MAX_BYTES} bytes in all. Send it again once the agent has read the earlier ones.",
            RETRY_AFTER_SECS,
        )
        self.is_being_read = is_being_read


def check_room(state: State, message: UserTurn) -> None:
    if len(state.backlog) >= MAX_MESSAGES or is_past_byte_limit(state, message):
        raise Full(is_being_read=state.run is not None)


def is_past_byte_limit(state: State, message: UserTurn) -> bool:
    """Whether `message` would take the backlog past `MAX_BYTES`. Never true if the backlog is empty."""
    totals = accumulate((each.whole_size or each.size for each in state.backlog), initial=message.size)
    return any(total > MAX_BYTES for total in islice(totals, 1, None))


def resume(state: State, new_run_id: str) -> list[Row]:
    """A run for the messages that a stopped or failed run left unread."""
    has_message = not all(map(is_reminder, state.backlog))
    return [RunQueued(run_id=new_run_id)] if has_message and not state.run else []


def keep_first(state: State, count: int) -> list[Row]:
    """Leaves all but the first `count` messages to later replies. A replay keeps its original's grouping."""
    if state.replay or not 0 < count < len(state.unread):
        return []
    return [InputDeferred(from_seq=state.unread[count].seq)]


def deferred(state: State, record: InputDeferred) -> State:
    now = tuple(message for message in state.unread if message.seq < record.from_seq)
    return state._replace(unread=now, deferred=(*state.unread[len(now) :], *state.deferred))


def seen_seq(state: State) -> int:
    """A request built from `state` has every message up to this seq, and none after it."""
    return state.deferred[0].seq - 1 if state.deferred else state.seq


def excerpted(messages: Sequence[UserTurn]) -> list[int]:
    """The seqs of the messages held only as excerpts, to be read from the log before they are sent."""
    return [message.seq for message in messages if message.whole_size]
