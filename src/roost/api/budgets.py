"""Budgets of sessions and workspaces."""

from uuid import UUID

from fastapi import Response

from roost.api import responses
from roost.api.auth import Who
from roost.api.responses import json
from roost.api.services import Use
from roost.api.session_access import Managing, ReadingUsage
from roost.protocol.budgets import Budget, Limits
from roost.store.database import Tx
from roost.workspace import audit, workspaces
from roost.workspace.access import Caller, authorize, may
from roost.workspace.usage import budgets

router = responses.router("/v1", "Usage")


@router.get("/sessions/{session_id}/budget", response_model=Budget)
async def get_session_budget(access: ReadingUsage, use: Use) -> Response:
    return json(await use.database.read(lambda tx: budgets.of_session(tx, access.session_id)))


@router.put("/sessions/{session_id}/budget", response_model=Budget)
async def set_session_budget(access: Managing, use: Use, limits: Limits) -> Response:
    """Replaces all three limits. They count what the session has spent already."""

    def set_limits(tx: Tx) -> Budget:
        use.sessions.log.locked_state(tx, access.session_id)
        access.audit(tx, "session_budget_set", **dict(limits))
        return budgets.set_for_session(tx, access.session_id, limits)

    budget = await use.sessions.write(access, set_limits, concurrent=False)
    return _as_seen_by(access.caller, access.workspace_id, budget)


@router.get("/workspaces/{workspace_id}/budget", response_model=Budget)
async def get_workspace_budget(workspace_id: UUID, caller: Who, use: Use) -> Response:
    authorize(caller, workspace_id, "usage.read", "workspace")
    return json(await use.database.read(lambda tx: budgets.of_workspace(tx, workspace_id)))


@router.put("/workspaces/{workspace_id}/budget", response_model=Budget)
async def set_workspace_budget(workspace_id: UUID, caller: Who, use: Use, limits: Limits) -> Response:
    """Replaces all three limits of each month. They count what this month has spent already."""
    authorize(caller, workspace_id, "workspace.manage", "workspace")
    earlier = await use.database.read(lambda tx: budgets.earlier_in_month(tx, workspace_id))

    def set_limits(tx: Tx) -> Budget:
        workspaces.get(tx, caller, workspace_id)
        audit.record(
            tx, caller, "workspace_budget_set", ("workspace", workspace_id), workspace_id, **dict(limits)
        )
        return budgets.set_for_workspace(tx, workspace_id, limits, earlier)

    return _as_seen_by(caller, workspace_id, await use.database.write(set_limits))


def _as_seen_by(caller: Caller, workspace_id: UUID, budget: Budget) -> Response:
    return json(
        budget if may(caller, workspace_id, "usage.read") else budget.model_copy(update={"spent": None})
    )
