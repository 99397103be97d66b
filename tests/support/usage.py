"""Reading usage, and recording what no request of a test can cause: the past, and calls to hosted models."""

import asyncio
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from unittest import mock
from uuid import UUID

from pydantic import TypeAdapter

from roost.db.database import Database
from roost.protocol.base import new_id, now
from roost.protocol.config import Model
from roost.protocol.messages import TokenUsage
from roost.usage import record, tariffs
from roost.usage.record import Account, record_model_call
from support.client import ok
from support.tenants import engine_of, in_parallel, transaction

DOLLAR = 10**8
MARCH = {"starting_at": "2025-03-01T00:00:00Z", "ending_at": "2025-04-01T00:00:00Z"}


def in_march(day, hour=0, minute=0):
    return datetime(2025, 3, day, hour, minute, tzinfo=UTC)


def around_now():
    day = timedelta(days=1)
    return {"starting_at": (now() - day).isoformat(), "ending_at": (now() + day).isoformat()}


def usage_rows(client, kind=None, **query):
    """The newest of the client's workspace, oldest first."""
    page = ok(client.get(f"/v1/workspaces/{client.workspace_id}/usage", params={"limit": 200} | query))
    return [row for row in reversed(page["items"]) if kind in (None, row["resource"]["kind"])]


def counted(client, session):
    """The token counts of each of a session's model calls."""
    resources = [row["resource"] for row in usage_rows(client, "llm_tokens")]
    return [each["usage"]["usage"] for each in resources if each["session_id"] == session.id]


def ask_report(client, **query):
    """The raw response."""
    return client.get(f"/v1/workspaces/{client.workspace_id}/usage-report", params=around_now() | query)


def report(client, **query):
    return ok(ask_report(client, **query))["items"]


@contextmanager
def rates_set(server, *terms):
    """For the time of the block, since a rate applies to the whole server."""
    admin = server.as_user()
    rates = [ok(admin.put("/v1/organization/rates", json=each)) for each in terms]
    try:
        yield rates
    finally:
        for rate in rates:
            admin.delete(f"/v1/organization/rates/{rate['id']}")


def account(client, agent=None, **metadata):
    return Account(UUID(client.workspace_id), UUID(agent["id"]) if agent else new_id(), new_id(), metadata)


@contextmanager
def recording(server, at=None):
    with mock.patch.object(record, "now", return_value=at or now()), transaction(server) as tx:
        yield tx


def tariff(server, provider, model):
    """What a call would be priced by. Nothing is sent to the provider."""
    config = {"format": provider["format"], "model": model, "max_tokens": 100, "context_window": 1000}

    async def settle():
        database = Database(engine_of(server))
        try:
            named = UUID(provider["id"]), TypeAdapter(Model).validate_python(config)
            return await tariffs.tariff(
                *named, await database.read(lambda tx: tariffs.read_terms(tx, *named))
            )
        finally:
            await database.close()

    return in_parallel(lambda _: asyncio.run(settle()), 1)[0]


def record_call(tx, account, tariff, **tokens):
    record_model_call(tx, account, str(new_id()), str(new_id()), tariff, TokenUsage(**tokens))


def free(model, **fields):
    """The rate that lets a cost budget call a model which has no price."""
    return {
        "kind": "llm_tokens",
        "model": model.name,
        "per_million_tokens": {"input": 0, "output": 0},
        **fields,
    }
