"""How long a search takes among 1,000,000 messages. `--postgres` runs it on a PostgreSQL of its own."""

import argparse
import random
import tempfile
import time
from contextlib import ExitStack
from itertools import accumulate
from pathlib import Path
from statistics import median
from uuid import UUID

import sqlalchemy as sa

from benchmarks import mock_model
from roost.features.search import postings, terms
from roost.log.tables import events, sessions
from roost.protocol.base import new_id
from roost.protocol.events import MessageUser
from roost.protocol.messages import Message, TextBlock, TextData
from support.client import ok
from support.postgres import running_postgres
from support.server import Server
from support.tenants import transaction

EACH = 20  # messages in a session
WORDS_EACH = 12
VOCABULARY = 20_000
SESSIONS_AT_ONCE = 500
REQUESTS = 11
LIMIT = 20

_rng = random.Random(1)
_ENGLISH = ["".join(_rng.choices("abcdefghijklmnopqrstuvwxyz", k=6)) for _ in range(VOCABULARY)]
_JAPANESE = [
    chr(0x4E00 + _rng.randrange(2000)) + chr(0x4E00 + _rng.randrange(2000)) for _ in range(VOCABULARY)
]
_ZIPF = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))
_OLDEST = "請求書 Invoice"

# Each with whether it must find anything. A message is in one language, so no message has words of both.
SEARCHES = {
    "The commonest word": (_ENGLISH[0], True),
    "A rare word": (_ENGLISH[5000], True),
    "A word of the oldest message alone": ("ＩＮＶＯＩＣＥ", True),
    "Two characters of it": ("請求", True),
    "The commonest Japanese word": (_JAPANESE[0], True),
    "A phrase of two common words": (f'"{_ENGLISH[1]} {_ENGLISH[2]}"', True),
    "Two common words that never meet": (f"{_ENGLISH[0]} {_JAPANESE[0]}", False),
    "A word that none has": ("receipt", False),
}


def _text(number: int) -> str:
    words, between = (_JAPANESE, "の") if number % 4 == 3 else (_ENGLISH, " ")
    return between.join(_rng.choices(words, cum_weights=_ZIPF, k=WORDS_EACH)) if number else _OLDEST


def _fill(server: Server, original: UUID, count: int) -> None:
    """Writes the rows that the server's indexing would, which would take it far longer."""
    blank = MessageUser(run_id="", source="client", message=Message(role="user", content=[]))
    workspace = terms.of_workspace(UUID(server.workspace_id))
    for start in range(0, count, EACH * SESSIONS_AT_ONCE):
        numbers = range(start, min(start + EACH * SESSIONS_AT_ONCE, count))
        ids, logged, index = [new_id() for _ in numbers[::EACH]], [], []
        for number in numbers:
            text, place = (
                _text(number),
                {"session_id": ids[(number - start) // EACH], "seq": number % EACH + 1},
            )
            message = Message(role="user", content=[TextBlock(data=TextData(text=text))])
            body = (
                blank.model_copy(update={"seq": place["seq"], "message": message}).model_dump_json().encode()
            )
            logged.append(place | {"type": blank.type, "on_wire": True, "body": body})
            index.append(postings.Entry(number + 1, 0, terms=[workspace, *terms.of_text(text)], **place))
        with transaction(server) as tx:
            row = dict(tx.execute(sessions.select().filter_by(id=original)).one()._mapping)
            tx.execute(sessions.insert(), [row | {"id": each, "last_seq": EACH} for each in ids])
            tx.execute(events.insert(), logged)
            postings.add(tx, index)
    with transaction(server) as tx:
        if tx.dialect == "postgresql":
            tx.execute(sa.text("ANALYZE"))  # as autovacuum would have


def _ms(server: Server, query: str, finds: bool) -> float:
    began = time.perf_counter()
    page = ok(server.get("/v1/search", params={"q": query, "limit": LIMIT}))
    elapsed = time.perf_counter() - began
    assert bool(page["items"]) == finds, (query, page)
    return elapsed * 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.search", description=__doc__)
    parser.add_argument("--postgres", action="store_true")
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    with ExitStack() as stack:
        url = stack.enter_context(running_postgres()).new_database() if options.postgres else None
        server = Server(Path(stack.enter_context(tempfile.TemporaryDirectory())), database_url=url)
        stack.callback(server.stop)
        original = server.chat(stack.enter_context(mock_model.running()), "openai_chat")
        _fill(server, UUID(original.id), options.count)
        for name, (query, finds) in SEARCHES.items():
            times = [_ms(server, query, finds) for _ in range(REQUESTS)]
            print(f"{name}: {median(times):.0f} ms ({min(times):.0f} to {max(times):.0f})", flush=True)


if __name__ == "__main__":
    main()
