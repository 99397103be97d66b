"""Writing usage, in the transaction of what caused it. A row is priced now, and never changes."""

import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.log.rows import NoSession
from roost.log.tables import sessions
from roost.protocol.base import JsonObject, new_id, now
from roost.protocol.budgets import Spending
from roost.protocol.messages import TokenUsage
from roost.protocol.usage import Kind, StorageSubject
from roost.usage import budgets, rates, reported_costs
from roost.usage.tables import usage
from roost.usage.tariffs import Tariff

FINAL_AFTER = timedelta(minutes=10)
# Rows stop being added to an hour this long before reports call it final, so that all are committed by then.
COMMIT_MARGIN = timedelta(minutes=5)

_AGENT_NAME = sa.select(agents.c.name).where(agents.c.id == sa.bindparam("agent")).scalar_subquery()
_INSERT = Prepared(usage.insert().values(agent_name=_AGENT_NAME))
_BLANK = {column.name: None for column in usage.c if column.name != "agent_name"}


@dataclass(slots=True)
class Account:
    """Who pays for usage. It is copied to each row, because the rows outlive all of these."""

    workspace_id: UUID
    agent_id: UUID
    session_id: UUID
    metadata: dict[str, str]
    _counted_until: float = field(default_factory=time.monotonic, init=False)

    def lap_ms(self, tx: Tx) -> int:
        """The time since the account was opened, or since the last lap that was committed."""
        until = time.monotonic()
        tx.after_commit(lambda: setattr(self, "_counted_until", until))
        return round((until - self._counted_until) * 1000)


def finalized_before(at: datetime) -> datetime:
    return (at - FINAL_AFTER).replace(minute=0, second=0, microsecond=0)


def record_model_call(
    tx: Tx,
    account: Account,
    run_id: str,
    model_call_id: str,
    tariff: Tariff,
    tokens: TokenUsage,
    reported_cost: int | None = None,
) -> None:
    """Records the call's tokens, and the time that the run has worked since its last call."""
    owner = "platform" if tariff.is_platform else "workspace"
    details = {"run_id": run_id, "model_call_id": model_call_id, "provider_owner": owner}
    price = tariff.price(tokens, reported_cost)
    call = _row(account, "llm_tokens", price.cost, details) | tokens.model_dump()
    call |= {
        "model_provider_id": tariff.provider_id,
        "model": tariff.model.model,
        "format": tariff.model.format,
        "estimated": tokens.estimated or price.is_estimate or None,
    }
    worked = account.lap_ms(tx)
    details = {"run_id": run_id, "harness": "roost"}
    harness = _row(account, "harness_runtime", rates.cost(tariff.harness, worked), details, worked)
    _write(tx, account, call, harness, tokens=tokens.total, model_calls=1)
    if reported_cost is not None and not tariff.tokens:
        reported_costs.add(tx, tariff.provider_id, tariff.model.model, tokens.total, reported_cost)


def record_function_runtime(
    tx: Tx, account: Account, *, run_id: str, grant: str, tool: str, elapsed_ms: int
) -> None:
    cost = rates.cost(rates.find(tx, "function_runtime"), elapsed_ms)
    details = {"run_id": run_id, "grant": grant, "tool": tool}
    _write(tx, account, _row(account, "function_runtime", cost, details, elapsed_ms))


def record_sandbox_runtime(
    tx: Tx, account: Account, *, sandbox_class: str, duration_ms: int, ended_at: datetime | None = None
) -> None:
    cost = rates.cost(rates.find(tx, "sandbox_runtime", sandbox_class), duration_ms)
    details = {"class": sandbox_class}
    _write(tx, account, _row(account, "sandbox_runtime", cost, details, duration_ms, ended_at))


def record_storage(
    tx: Tx,
    account: Account,
    *,
    subject: StorageSubject,
    size: int,
    duration_ms: int,
    ended_at: datetime | None = None,
) -> None:
    """`size` bytes were kept for `duration_ms`."""
    cost = rates.cost(rates.find(tx, "storage", subject), size * duration_ms)
    byte_hours, byte_ms = divmod(size * duration_ms, rates.HOUR_MS)
    details = {"subject": subject, "bytes": size, "duration_ms": duration_ms}
    _write(tx, account, _row(account, "storage", cost, details, byte_hours, ended_at) | {"byte_ms": byte_ms})


def record_volume_write(
    tx: Tx,
    account: Account,
    *,
    size: int,
    run_id: str | None = None,
    grant: str | None = None,
    tool: str | None = None,
) -> None:
    """A write through the API has no run, grant or tool."""
    cost = rates.cost(rates.find(tx, "volume_write"), size)
    details = {"run_id": run_id, "grant": grant, "tool": tool}
    _write(tx, account, _row(account, "volume_write", cost, details, size))


def _write(tx: Tx, account: Account, *rows: dict[str, Any], tokens: int = 0, model_calls: int = 0) -> None:
    """Every row is written here, so that no cost is missing from a budget."""
    for row in rows:
        tx.run(_INSERT, row)
    cost = sum(row["cost"] or 0 for row in rows)
    if cost or model_calls:
        spent = Spending(tokens=tokens, cost=cost, model_calls=model_calls)
        budgets.spend(tx, account.workspace_id, account.session_id, spent)


def _row(
    account: Account,
    kind: Kind,
    cost: int | None,
    details: JsonObject,
    quantity: int | None = None,
    occurred_at: datetime | None = None,
) -> dict[str, Any]:
    at = now()
    occurred_at = occurred_at or at
    return _BLANK | {
        "id": new_id(),
        "workspace_id": account.workspace_id,
        "agent_id": account.agent_id,
        "agent": account.agent_id,
        "session_id": account.session_id,
        "run_id": details.get("run_id"),
        "metadata": account.metadata,
        "occurred_at": occurred_at,
        "recorded_at": at,
        "accounted_at": occurred_at if occurred_at >= finalized_before(at + COMMIT_MARGIN) else at,
        "kind": kind,
        "cost": cost,
        "details": details,
        "quantity": quantity,
    }


def account(tx: Tx, session_id: UUID) -> Account:
    found = sa.select(sessions.c.workspace_id, sessions.c.agent_id, sessions.c.id, sessions.c.metadata)
    row = tx.execute(found.where(sessions.c.id == session_id)).first()
    if row is None:
        raise NoSession
    return Account(*row)
