"""The routes for budgets, usage, reports and rates."""

from datetime import UTC, datetime
from typing import Annotated
from uuid import UUID

from fastapi import Body, Depends, Query, Response
from pydantic import AfterValidator, AwareDatetime

from roost.db.database import Tx
from roost.http import responses
from roost.http.authentication import CallerDep
from roost.http.dependencies import ServicesDep
from roost.http.paging import MetadataFilter, Paging
from roost.http.responses import json, no_content
from roost.http.session_access import Managing, ReadingUsage
from roost.identity import audit, workspaces
from roost.identity.callers import Caller, authorize, authorize_in_organization, may
from roost.protocol.base import Page
from roost.protocol.budgets import Budget, Limits
from roost.protocol.rates import Rate, Terms
from roost.protocol.usage import BucketWidth, UsageEvent, UsageReport
from roost.services import Services
from roost.sessions.commands import Sessions
from roost.usage import budgets, rates, reports, rows
from roost.usage.report_query import ReportQuery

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
    return _budget_response(access.caller, access.workspace_id, budget)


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

    return _budget_response(caller, workspace_id, await services.database.write(set_limits))


def _budget_response(caller: Caller, workspace_id: UUID, budget: Budget) -> Response:
    return json(
        budget if may(caller, workspace_id, "usage.read") else budget.model_copy(update={"spent": None})
    )


def _in_utc(at: datetime) -> datetime:
    if not 1 < at.year < 9999:
        raise ValueError("the year is out of range")
    return at.astimezone(UTC).replace(microsecond=at.microsecond // 1000 * 1000)


Instant = Annotated[AwareDatetime, AfterValidator(_in_utc)]
GroupBy = Annotated[
    tuple[str, ...],
    Query(
        description="Up to 8 of `kind`, `model_provider_id`, `model`, `session_id`, `agent_id`, "
        "`workspace_id` and `metadata.<key>`"
    ),
]


async def _report_query(
    metadata: MetadataFilter,
    starting_at: Instant,
    ending_at: Instant,
    bucket_width: BucketWidth = "all",
    group_by: GroupBy = (),
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    after: Annotated[str | None, Query(description="The `next_cursor` of the same report")] = None,
) -> ReportQuery:
    return ReportQuery(starting_at, ending_at, bucket_width, group_by, metadata, limit, after)


ReportQueryDep = Annotated[ReportQuery, Depends(_report_query)]


async def _report(services: Services, workspace_id: UUID | None, query: ReportQuery) -> Response:
    report = await reports.report(services.database, workspace_id, query, services.settings.usage_report_secs)
    return json(report.model_dump_json(exclude_unset=True).encode())


@router.get("/workspaces/{workspace_id}/usage", response_model=Page[UsageEvent])
async def list_workspace_usage(
    workspace_id: UUID,
    metadata: MetadataFilter,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    starting_at: Instant | None = None,
    ending_at: Instant | None = None,
) -> Response:
    """Filter by the sessions' metadata with `metadata[key]=value`."""
    authorize(caller, workspace_id, "usage.read", "workspace")
    selection = rows.Selection(workspace_id, starting_at, ending_at, metadata)
    return json(await services.database.read(lambda tx: rows.listed(tx, selection, paging)))


@router.get("/workspaces/{workspace_id}/usage-report", response_model=UsageReport)
async def report_workspace_usage(
    workspace_id: UUID, caller: CallerDep, services: ServicesDep, query: ReportQueryDep
) -> Response:
    """Spans at most 31 days, or 7 by the hour. Filter with `metadata[key]=value`."""
    authorize(caller, workspace_id, "usage.read", "workspace")
    return await _report(services, workspace_id, query)


@router.get("/organization/usage", response_model=Page[UsageEvent])
async def list_organization_usage(
    metadata: MetadataFilter,
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    starting_at: Instant | None = None,
    ending_at: Instant | None = None,
) -> Response:
    """Includes the usage of deleted workspaces."""
    authorize_in_organization(caller, "org.usage.read")
    selection = rows.Selection(None, starting_at, ending_at, metadata)
    return json(await services.database.read(lambda tx: rows.listed(tx, selection, paging)))


@router.get("/organization/usage-report", response_model=UsageReport)
async def report_organization_usage(
    caller: CallerDep, services: ServicesDep, query: ReportQueryDep
) -> Response:
    """Includes the usage of deleted workspaces."""
    authorize_in_organization(caller, "org.usage.read")
    return await _report(services, None, query)


@router.get("/organization/rates", response_model=Page[Rate])
async def list_rates(caller: CallerDep, services: ServicesDep, paging: Paging) -> Response:
    authorize_in_organization(caller, "org.usage.read")
    return json(await services.database.read(lambda tx: rates.listed(tx, paging)))


@router.put("/organization/rates", response_model=Rate)
async def set_rate(caller: CallerDep, services: ServicesDep, terms: Annotated[Terms, Body()]) -> Response:
    """Replaces the rate that applies to the same things, if any. Usage already recorded keeps its cost."""
    authorize_in_organization(caller, "org.manage")

    def put(tx: Tx) -> Rate:
        rate = rates.put(tx, terms)
        audit.record(tx, caller, "rate_set", ("rate", rate.id), None, **terms.model_dump())
        return rate

    return json(await services.database.write(put))


@router.delete("/organization/rates/{rate_id}", status_code=204)
async def delete_rate(rate_id: UUID, caller: CallerDep, services: ServicesDep) -> Response:
    authorize_in_organization(caller, "org.manage")

    def delete(tx: Tx) -> None:
        rate = rates.delete(tx, rate_id)
        audit.record(tx, caller, "rate_deleted", ("rate", rate.id), None, **rate.terms.model_dump())

    await services.database.write(delete)
    return no_content()
