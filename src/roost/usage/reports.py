"""Usage added up by time and by dimension. The database does the adding."""

import asyncio
import threading
from collections.abc import Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any, get_args
from uuid import UUID

import sqlalchemy as sa

from roost.agents.tables import agents
from roost.db.database import Database, Tx
from roost.db.long_reads import read_within
from roost.log.deletions import is_kept
from roost.protocol.base import JsonObject, now
from roost.protocol.config import Format
from roost.protocol.errors import InvalidRequest, TooManyRequests
from roost.protocol.messages import TOKEN_COUNTS
from roost.protocol.usage import Kind, ReportedAgent, ReportRow, UsageReport
from roost.usage.rates import HOUR_MS
from roost.usage.record import finalized_before
from roost.usage.report_query import COLUMNS, ForeignCursor, ReportQuery
from roost.usage.rows import in_provider_terms, label
from roost.usage.tables import ALL_TOKENS, usage

MAX_AT_ONCE = 2
_SUMMED = ("cost", "quantity", "byte_ms", "estimated_tokens", *TOKEN_COUNTS)
# The database gives a row of a report in parts: one for each kind and format, rated or not.
_MAX_PARTS = 2 * (len(get_args(Kind)) + len(get_args(Format)))

_running = threading.BoundedSemaphore(MAX_AT_ONCE)


async def report(
    database: Database, workspace_id: UUID | None, query: ReportQuery, seconds: float
) -> UsageReport:
    # The semaphore is held on the thread, since a query goes on after its caller has disconnected.
    def run() -> UsageReport:
        if not _running.acquire(blocking=False):
            raise TooManyRequests(f"{MAX_AT_ONCE} usage reports are running already. Try again shortly.")
        try:
            return read_within(database.engine, seconds, lambda tx: _report(tx, workspace_id, query))
        except TimeoutError:
            raise InvalidRequest(
                f"The report took longer than {seconds:g} seconds. Ask for a shorter span or fewer "
                "dimensions, or have the administrator raise ROOST_USAGE_REPORT_SECS."
            ) from None
        finally:
            _running.release()

    return await asyncio.to_thread(run)


def _report(tx: Tx, workspace_id: UUID | None, query: ReportQuery) -> UsageReport:
    final = finalized_before(now())
    conditions = query.selection(workspace_id).conditions()
    keys = [_bucket(query), *(_dimension(tx, name) for name in query.group_by)]
    if sample := query.sample(workspace_id):
        last = tx.execute(sa.select(*keys).where(usage.c.id == sample, *conditions)).first()
        if last is None:
            raise ForeignCursor
        conditions += [usage.c.accounted_at >= query.starting_at + last[0] * query.width, _past(keys, last)]

    found = tx.execute(_sums(keys, conditions).limit((query.limit + 1) * _MAX_PARTS))
    groups = [list(parts) for _, parts in groupby(found, lambda part: part[: len(keys)])]
    shown = groups[: query.limit]
    rows = [_row(query, parts) for parts in shown]
    if "agent_id" in query.group_by:
        _name_agents(tx, rows, shown)
    more = len(groups) > query.limit
    return UsageReport(
        items=[ReportRow.model_validate(row) for row in rows],
        next_cursor=query.cursor(workspace_id, UUID(shown[-1][0].sample)) if more else None,
        finalized_before=final,
    )


def _bucket(query: ReportQuery) -> sa.ColumnElement[int]:
    start_ms, width_ms = query.starting_at.timestamp() * 1000, query.width / timedelta(milliseconds=1)
    elapsed = sa.type_coerce(usage.c.accounted_at, sa.BigInteger) - round(start_ms)
    return elapsed // round(width_ms)


def _dimension(tx: Tx, name: str) -> sa.ColumnElement[Any]:
    value: sa.ColumnElement[Any] = usage.c[name] if name in COLUMNS else label(name.partition(".")[2])
    # PostgreSQL would sort text by the database's language, not bytewise.
    return value.collate("C") if tx.dialect == "postgresql" and isinstance(value.type, sa.String) else value


def _past(keys: Sequence[sa.ColumnElement[Any]], last: Sequence[Any]) -> sa.ColumnElement[bool]:
    """True of the rows whose keys sort after `last`, with nulls at the end."""
    past: sa.ColumnElement[bool] = sa.false()
    for key, value in reversed(list(zip(keys, last, strict=True))):
        if value is None:
            past = key.is_(None) & past
        else:
            past = key.is_(None) | (key > value) | ((key == value) & past)
    return past


def _sums(
    keys: Sequence[sa.ColumnElement[Any]], conditions: Sequence[sa.ColumnElement[bool]]
) -> sa.Select[*tuple[Any, ...]]:
    # A subquery, because PostgreSQL cannot tell that two expressions with parameters are the same.
    labelled = [key.label(f"key_{index}") for index, key in enumerate(keys)]
    rated = usage.c.cost.is_not(None).label("rated")
    estimated = sa.case((usage.c.estimated, ALL_TOKENS)).label("estimated_tokens")
    rows = sa.select(*labelled, usage, rated, estimated).where(*conditions).subquery()
    by = [*(rows.c[key.name] for key in labelled), rows.c.kind, rows.c.format, rows.c.rated]
    return (
        sa.select(
            *by,
            *(sa.func.sum(rows.c[name]).label(name) for name in _SUMMED),
            sa.func.min(sa.cast(rows.c.id, sa.Text)).label("sample"),
            sa.func.max(rows.c.agent_name).label("agent_name"),
        )
        .group_by(*by)
        .order_by(*(column.nulls_last() for column in by[: len(keys)]))
    )


def _row(query: ReportQuery, parts: Sequence[Any]) -> JsonObject:
    bucket, *values = parts[0][: 1 + len(query.group_by)]
    start = query.starting_at + bucket * query.width
    row: JsonObject = {"starting_at": start, "ending_at": start + query.width, "usage": _total(parts)}
    for name, value in zip(query.group_by, values, strict=True):
        if name in COLUMNS:
            row[name] = value
        else:
            row.setdefault("metadata", {})[name.partition(".")[2]] = value
    return row


def _total(parts: Sequence[Any]) -> JsonObject:
    total: JsonObject = {"cost": sum(int(part.cost) for part in parts if part.rated)}
    for part in parts:
        amount = total.setdefault(part.kind, {}).setdefault("rated" if part.rated else "unrated", {})
        if part.rated:
            amount["cost"] = amount.get("cost", 0) + int(part.cost)
        match part.kind:
            case "llm_tokens":
                format, tokens = in_provider_terms(part)
                earlier = amount.setdefault("tokens", {}).get(format, {})
                amount["tokens"][format] = {name: n + earlier.get(name, 0) for name, n in tokens.items()}
                if part.estimated_tokens:
                    amount["estimated_tokens"] = amount.get("estimated_tokens", 0) + int(
                        part.estimated_tokens
                    )
            case "storage":
                amount["byte_hours"] = int(part.quantity) + int(part.byte_ms) // HOUR_MS
            case "volume_write":
                amount["bytes"] = int(part.quantity)
            case _:
                amount["duration_ms"] = int(part.quantity)
    return total


def _name_agents(tx: Tx, rows: Sequence[JsonObject], groups: Sequence[Sequence[Any]]) -> None:
    select = sa.select(agents.c.id, agents.c.name).where(agents.c.id.in_({row["agent_id"] for row in rows}))
    current = {agent.id: agent.name for agent in tx.execute(select.where(is_kept(agents.c.id)))}
    for row, parts in zip(rows, groups, strict=True):
        former = next((part.agent_name for part in parts if part.agent_name is not None), None)
        agent_id = row["agent_id"]
        row["agent"] = ReportedAgent(name=current.get(agent_id, former), deleted=agent_id not in current)
