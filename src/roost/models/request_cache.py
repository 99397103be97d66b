"""The JSON of each session's earlier turns, so that a request encodes only what is new."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import orjson

from roost.engine.turns import Reply, Turn
from roost.models.call import Request
from roost.models.formats.adapter import Adapter
from roost.models.quirks import Refusals
from roost.protocol.config import Model

FEWEST_TURNS = 8
KEPT_BYTES = 64 * 1024 * 1024


class _Entry(NamedTuple):
    model: Model
    refused: Refusals
    turns: Sequence[Turn]
    items: bytes  # with commas between them, and no brackets
    size: int  # about what it holds in memory, with the turns


class RequestCache:
    def __init__(self) -> None:
        self._entries: OrderedDict[str, _Entry] = OrderedDict()
        self._bytes = 0

    def with_encoded_turns(self, adapter: Adapter, request: Request, refused: Refusals) -> Request:
        """The same request, with most of its turns moved to `earlier`."""
        count = _stable_count(request.turns)
        if count < FEWEST_TURNS or request.images or request.crowded_out:  # images are too large to keep
            return request
        known = self.forget(request.cache_key)
        # Most turns are the same objects as last time, so comparing them is quick.
        if not known or known[:3] != (request.model, refused, request.turns[: min(len(known.turns), count)]):
            known = _Entry(request.model, refused, (), b"", 0)
        new = request.turns[len(known.turns) : count]
        added = orjson.dumps(adapter.history(replace(request, turns=new), refused))[1:-1]
        items = b",".join(filter(None, (known.items, added)))
        size = known.size + len(added) + sum(turn.size for turn in new)
        self._keep(request.cache_key, known._replace(turns=request.turns[:count], items=items, size=size))
        return replace(request, earlier=(orjson.Fragment(items),), turns=request.turns[count:])

    def forget(self, key: str) -> _Entry | None:
        if entry := self._entries.pop(key, None):
            self._bytes -= entry.size
        return entry

    def _keep(self, key: str, entry: _Entry) -> None:
        self._entries[key] = entry
        self._bytes += entry.size
        while self._bytes > KEPT_BYTES:
            self.forget(next(iter(self._entries)))


def _stable_count(turns: Sequence[Turn]) -> int:
    """How many turns come before the second to last reply. Their JSON will not change.

    No format carries anything over into a reply, and no cache mark is before the last reply's input.
    """
    answers = (
        at
        for at in range(len(turns) - 1, 0, -1)
        if isinstance(turns[at], Reply) and not isinstance(turns[at - 1], Reply)
    )
    return next(islice(answers, 1, None), 0)
