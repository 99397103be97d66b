"""What a session, and a workspace in a month, may spend."""

from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

import orjson
import sqlalchemy as sa

from roost.db.database import Tx
from roost.db.prepared import Prepared
from roost.log.tables import events
from roost.protocol.base import now
from roost.protocol.budgets import Budget, Limits, Spending
from roost.usage.tables import ALL_TOKENS, MEASURES, budgets, usage

NEVER_RESETS = 999_999  # stored as the month of a session's budget
SETTLED_AFTER = timedelta(minutes=1)  # a usage row is committed within this time
RUNS_PER_QUERY = 5000

_MONTH = sa.bindparam("this_month", type_=sa.Integer)
_OWNED = (budgets.c.id == sa.bindparam("session")) | (budgets.c.id == sa.bindparam("workspace"))
_IS_CURRENT = budgets.c.month >= _MONTH
_BOTH = budgets.select().where(_OWNED)
_SPEND = Prepared(
    budgets.update()
    .where(_OWNED)
    .values(month=sa.case((_IS_CURRENT, budgets.c.month), else_=_MONTH))
    .values(
        {
            name: sa.case((_IS_CURRENT, budgets.c[name]), else_=0)
            + sa.bindparam(f"more_{name}", type_=sa.BigInteger)
            for name in MEASURES
        }
    )
)
_SUMS = sa.select(
    sa.func.sum(ALL_TOKENS), sa.func.sum(usage.c.cost), sa.func.count().filter(usage.c.kind == "llm_tokens")
)


class EarlierSpending(NamedTuple):
    """A workspace's spending this month until a moment ago. The sum is slow, so it is read before a write."""

    since: datetime
    until: datetime
    spent: Spending


class BudgetStatus(NamedTuple):
    reached: str | None  # why no model may be called. It has no figures, since a session token can read it
    limits_cost: bool


def spend(tx: Tx, workspace_id: UUID, session_id: UUID, spent: Spending) -> None:
    more = {f"more_{name}": amount for name, amount in spent}
    tx.run(_SPEND, {"session": session_id, "workspace": workspace_id, "this_month": _month(now()), **more})


def check(tx: Tx, workspace_id: UUID, session_id: UUID) -> BudgetStatus:
    """Checks both the session's budget and its workspace's."""
    rows = tx.execute(_BOTH, {"session": session_id, "workspace": workspace_id}).all()
    return BudgetStatus(
        reached=next(filter(None, map(_reached, rows)), None),
        limits_cost=any(row.most_cost is not None for row in rows),
    )


def _reached(row: Any) -> str | None:
    budget = _budget(row)
    for name, most in budget.limits:
        if most is not None and getattr(budget.spent, name) >= most:
            whose = "The session's" if row.session_id else "The workspace's monthly"
            return (
                f"{whose} budget for {name.replace('_', ' ')} is used up. "
                "Raise it, and then retry the run or send a message."
            )
    return None


def of_session(tx: Tx, session_id: UUID) -> Budget:
    if row := tx.execute(budgets.select().filter_by(id=session_id)).first():
        return _budget(row)
    # Usage is indexed by its run, and by its session only where it has no run.
    starts = sa.select(events.c.body).filter_by(session_id=session_id, type="run_queued")
    runs = [orjson.loads(body)["run_id"] for body in tx.execute(starts).scalars()]
    sums = (
        _sum(tx, usage.c.run_id.in_(runs[start : start + RUNS_PER_QUERY]), usage.c.session_id == session_id)
        for start in range(0, len(runs), RUNS_PER_QUERY)
    )
    outside_runs = _sum(tx, usage.c.run_id.is_(None), usage.c.session_id == session_id)
    return Budget(limits=Limits(), spent=_total(*sums, outside_runs), resets_at=None)


def of_workspace(tx: Tx, workspace_id: UUID, earlier: EarlierSpending | None = None) -> Budget:
    if row := tx.execute(budgets.select().filter_by(id=workspace_id)).first():
        return _budget(row)
    since = _start_of_month(now())
    if not earlier or earlier.since != since:
        earlier = EarlierSpending(since, since, Spending())
    recent = _sum(tx, usage.c.workspace_id == workspace_id, usage.c.accounted_at >= earlier.until)
    return Budget(limits=Limits(), spent=_total(earlier.spent, recent), resets_at=_next_month())


def earlier_in_month(tx: Tx, workspace_id: UUID) -> EarlierSpending | None:
    """None if the workspace has a budget, which holds the count already."""
    if tx.scalar(sa.select(budgets.c.id).filter_by(id=workspace_id)):
        return None
    since = _start_of_month(now())
    until = max(since, now() - SETTLED_AFTER)
    span = usage.c.accounted_at >= since, usage.c.accounted_at < until
    return EarlierSpending(since, until, _sum(tx, usage.c.workspace_id == workspace_id, *span))


def set_for_session(tx: Tx, session_id: UUID, limits: Limits) -> Budget:
    return _set(
        tx, of_session(tx, session_id), limits, id=session_id, session_id=session_id, month=NEVER_RESETS
    )


def set_for_workspace(tx: Tx, workspace_id: UUID, limits: Limits, earlier: EarlierSpending | None) -> Budget:
    budget = of_workspace(tx, workspace_id, earlier)
    return _set(tx, budget, limits, id=workspace_id, workspace_id=workspace_id, month=_month(now()))


def _set(tx: Tx, budget: Budget, limits: Limits, **owner: Any) -> Budget:
    most = {f"most_{name}": value for name, value in limits}
    if limits == Limits():
        tx.execute(budgets.delete().filter_by(id=owner["id"]))
    elif not tx.execute(budgets.update().filter_by(id=owner["id"]).values(most)).rowcount:
        tx.execute(budgets.insert().values(**owner, **most, **dict(budget.spent or Spending())))
    return budget.model_copy(update={"limits": limits})


def _budget(row: Any) -> Budget:
    limits = Limits(**{name: getattr(row, f"most_{name}") for name in MEASURES})
    spent = Spending.model_validate(row, from_attributes=True) if row.month >= _month(now()) else Spending()
    return Budget(limits=limits, spent=spent, resets_at=None if row.session_id else _next_month())


def _sum(tx: Tx, *conditions: sa.ColumnElement[bool]) -> Spending:
    sums = tx.execute(_SUMS.where(*conditions)).one()
    return Spending(**{name: int(value or 0) for name, value in zip(MEASURES, sums, strict=True)})


def _total(*parts: Spending) -> Spending:
    return Spending(**{name: sum(getattr(part, name) for part in parts) for name in MEASURES})


def _month(at: datetime) -> int:
    return at.year * 100 + at.month


def _start_of_month(at: datetime) -> datetime:
    return at.replace(day=1, hour=0, minute=0, second=0, microsecond=0)


def _next_month() -> datetime:
    return _start_of_month(_start_of_month(now()) + timedelta(days=32))
