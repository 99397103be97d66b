"""Budgets of sessions and workspaces."""

from uuid import UUID

from fastapi import Response

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep
from roost.http.dependencies import ServicesDep
from roost.http.responses import json
from roost.http.session_access import Managing, ReadingUsage
from roost.identity import audit, workspaces
from roost.identity.callers import Caller, authorize, may
from roost.protocol.budgets import Budget, Limits
from roost.sessions.commands import Sessions
from roost.usage import budgets

router = responses.router("/v1", "Usage")


@router.get("/sessions/{session_id}/budget", response_model=Budget)
async def get_session_budget(access: ReadingUsage, services: ServicesDep) -> Response:
    return json(await services.database.read(lambda tx: budgets.of_session(tx, access.session_id)))


@router.put("/sessions/{session_id}/budget", response_model=Budget)
async def set_session_budget(access: Managing, services: ServicesDep, limits: Limits) -> Response:
    """Replaces all three limits. They count what the session has spent already."""

    def set_limits(tx: Tx) -> Budget:
        services.log.locked_state(tx, access.session_id)
        access.audit(tx, "session_budget_set", **dict(limits))
        return budgets.set_for_session(tx, access.session_id, limits)

    budget = await services[Sessions].write(access, set_limits, concurrent=False)
    return _as_seen_by(access.caller, access.workspace_id, budget)


@router.get("/workspaces/{workspace_id}/budget", response_model=Budget)
async def get_workspace_budget(workspace_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    authorize(caller, workspace_id, "usage.read", "workspace")
    return json(await services.database.read(lambda tx: budgets.of_workspace(tx, workspace_id)))


@router.put("/workspaces/{workspace_id}/budget", response_model=Budget)
async def set_workspace_budget(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, limits: Limits
) -> Response:
    """Replaces all three limits of each month. They count what this month has spent already."""
    authorize(caller, workspace_id, "workspace.manage", "workspace")
    earlier = await services.database.read(lambda tx: budgets.earlier_in_month(tx, workspace_id))

    def set_limits(tx: Tx) -> Budget:
        workspaces.get(tx, caller, workspace_id)
        audit.record(
            tx, caller, "workspace_budget_set", ("workspace", workspace_id), workspace_id, **dict(limits)
        )
        return budgets.set_for_workspace(tx, workspace_id, limits, earlier)

    return _as_seen_by(caller, workspace_id, await services.database.write(set_limits))


def _as_seen_by(caller: Caller, workspace_id: UUID, budget: Budget) -> Response:
    return json(
        budget if may(caller, workspace_id, "usage.read") else budget.model_copy(update={"spent": None})
    )
