"""A recording and its replay, side by side."""

import json
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Literal

from roost.engine.replay.recording import Exchange, RecordedReply
from roost.protocol.rewind import ComparedReply, ComparedStep


def steps(
    original: Sequence[Exchange], replayed: Sequence[Exchange], *, is_whole: bool
) -> Iterator[ComparedStep]:
    """Replies are paired within each exchange, so an extra reply does not shift the later exchanges."""
    for number, exchange in enumerate(original):
        replies = replayed[number].replies if number < len(replayed) else []
        has_ended = is_whole or number + 1 < len(replayed)
        for index, (theirs, ours) in enumerate(zip_longest(exchange.replies, replies)):
            yield ComparedStep(
                said=[] if index else [each.message.text for each in exchange.messages],
                original=theirs and ComparedReply.model_validate(theirs, from_attributes=True),
                replayed=ours and ComparedReply.model_validate(ours, from_attributes=True),
                differs=_difference(theirs, ours) if ours or has_ended else None,
            )


def _difference(one: RecordedReply | None, other: RecordedReply | None) -> Literal["calls", "text"] | None:
    if _calls(one) != _calls(other):
        return "calls"
    return None if one and other and one.text.strip() == other.text.strip() else "text"


def _calls(reply: RecordedReply | None) -> list[tuple[str, str]]:
    """A reply's calls run side by side, so their order is no difference."""
    calls = reply.calls if reply else ()
    return sorted((call.name, json.dumps(call.arguments, sort_keys=True)) for call in calls)
