"""How long Roost takes to list, filter and open sessions when it stores a great many."""

import asyncio
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from uuid import UUID

import aiohttp
import sqlalchemy as sa

from benchmarks.compare.contender import WrongTurn, client
from benchmarks.compare.figures import Round
from benchmarks.compare.roost_server import Roost
from benchmarks.mock_model import REPLY
from roost.log.tables import events, session_labels, sessions
from roost.protocol.base import new_id
from support.client import Session, text_of
from support.tenants import transaction

EVENTS_EACH = 20
PAGE = 30
WAITING = 100
REQUESTS = 21


@dataclass(frozen=True)
class Archive:
    roost: Roost
    ids: list[UUID]
    lists: dict[str, tuple[str, int]]  # by name, a query and how many sessions it must give


def fill(roost: Roost, count: int) -> Archive:
    """Copies of one real session and its log. What filters look for is oldest, so a walk finds it last."""
    rare = roost.server.as_user().session(roost.server.agent(roost.model, "openai_chat")).get()
    original = Session(roost.server, {"id": asyncio.run(_new_session(roost))})
    while len(original.events()) < EVENTS_EACH:
        original.ask("hello")
    ids = _copy(roost, UUID(original.id), count)
    lists = {
        "List": ("", PAGE),
        "Filter by waiting": ("state=waiting", PAGE),
        "Filter by working": ("state=working", 0),
        "Filter by idle": ("state=idle", PAGE),
        "Filter by agent": (f"agent_id={rare['agent_id']}", 1),
        "Filter by starter": (f"created_by={rare['created_by']['user_id']}", 1),
        "Filter by agent and waiting": (f"agent_id={original.get()['agent_id']}&state=waiting", PAGE),
        "Filter by metadata": ("metadata[customer]=0", 1),
        "Search for text in every name": ("search=invoice", PAGE),
        "Search for text in no name": ("search=receipt", 0),
    }
    return Archive(roost, ids, lists)


async def look(archive: Archive) -> Round:
    """The median milliseconds of each kind of request."""
    async with client() as http:
        return {
            name: median([await _ms(ask) for _ in range(REQUESTS)])
            for name, ask in _asks(archive, http).items()
        }


async def compare(small: Archive, large: Archive) -> Round:
    """Their requests alternate, since the machine's speed drifts."""
    measured = {}
    async with client() as http:
        of_small, of_large = _asks(small, http), _asks(large, http)
        for name in of_small:
            pairs = [(await _ms(of_small[name]), await _ms(of_large[name])) for _ in range(REQUESTS)]
            small_ms, large_ms = map(median, zip(*pairs, strict=True))
            measured |= {f"{name}, ms": large_ms, f"{name} / at a tenth": large_ms / small_ms}
    filters = [ratio for name, ratio in measured.items() if name.startswith("Filter") and "/" in name]
    return measured | {"Worst filter / at a tenth": max(filters)}


async def _new_session(roost: Roost) -> str:
    async with client() as http:
        return await roost.new_session(http)


def _copy(roost: Roost, original: UUID, count: int) -> list[UUID]:
    with transaction(roost.server) as tx:
        row = dict(tx.execute(sessions.select().where(sessions.c.id == original)).one()._mapping)
        del row["folded_name"]
        copies = [
            row | {"id": new_id(), "display_name": f"請求書 Invoice {n}", "metadata": {"customer": str(n)}}
            for n in range(count)
        ]
        for copy in copies[: min(WAITING, count // 2)]:
            copy |= {"status": "active", "waiting_for": "approval"}
        tx.execute(sessions.insert(), copies)
        labels = [
            {"session_id": c["id"], "key": "customer", "value": c["metadata"]["customer"]} for c in copies
        ]
        tx.execute(session_labels.insert(), labels)
        rest = [column for column in events.c if column is not events.c.session_id]
        logs = (
            sa.select(sessions.c.id, *rest)
            .join_from(sessions, events, events.c.session_id == original)
            .where(sessions.c.id >= copies[0]["id"])
            .order_by(sessions.c.id, events.c.seq)
        )
        tx.execute(events.insert().from_select([events.c.session_id, *rest], logs))
        if tx.scalar(sa.select(sa.func.count()).select_from(events)) < count * EVENTS_EACH:
            raise WrongTurn("Too few events were stored")
        if tx.dialect == "postgresql":
            tx.execute(sa.text("ANALYZE"))  # as autovacuum would have, long before there were this many
    return [copy["id"] for copy in copies]


def _asks(archive: Archive, http: aiohttp.ClientSession) -> dict[str, Callable[[], Awaitable[None]]]:
    lists = {name: partial(_list, archive.roost, http, *asked) for name, asked in archive.lists.items()}
    return lists | {"Open": partial(_open, archive, http)}


async def _list(roost: Roost, http: aiohttp.ClientSession, query: str, expected: int) -> None:
    if (found := len((await roost.get(http, f"?limit={PAGE}&{query}"))["items"])) != expected:
        raise WrongTurn(f"{query!r} gave {found} sessions, not {expected}")


async def _open(archive: Archive, http: aiohttp.ClientSession) -> None:
    """As a client does: the session, its latest events, and its stream."""
    roost, session = archive.roost, str(random.choice(archive.ids))
    found, log = await roost.get(http, f"/{session}"), await roost.get(http, f"/{session}/events")
    async with roost.stream(http, session):
        replies = {text_of(event) for event in log["items"] if event["type"] == "message_assistant"}
    if found["id"] != session or replies != {REPLY}:
        raise WrongTurn(f"Opening {session} gave {found} and {log}")


async def _ms(ask: Callable[[], Awaitable[None]]) -> float:
    began = time.perf_counter()
    await ask()
    return (time.perf_counter() - began) * 1000
