"""The audit log."""

from typing import Annotated
from uuid import UUID

from fastapi import Query, Response
from pydantic import AwareDatetime, StringConstraints

from roost.http import responses
from roost.http.authentication import CallerDep
from roost.http.dependencies import ServicesDep
from roost.http.paging import Paging
from roost.http.responses import json
from roost.identity import audit_listing
from roost.identity.audit_names import AuditTerms
from roost.identity.callers import authorize_in_organization
from roost.protocol.audit import AuditEntry, AuditResult
from roost.protocol.base import NoNul, Page

router = responses.router("/v1", "Audit")

Word = Annotated[str, StringConstraints(min_length=1, max_length=200), NoNul]


@router.get("/organization/audit-logs", response_model=Page[AuditEntry])
async def list_audit_logs(
    caller: CallerDep,
    services: ServicesDep,
    paging: Paging,
    since: Annotated[AwareDatetime | None, Query(description="Inclusive")] = None,
    until: Annotated[AwareDatetime | None, Query(description="Exclusive")] = None,
    category: Annotated[Word | None, Query(description="management, session or authentication")] = None,
    action: Word | None = None,
    result: AuditResult | None = None,
    actor_id: Annotated[UUID | None, Query(description="The actor, or who made its key or token")] = None,
    workspace_id: UUID | None = None,
    subject: Annotated[Word | None, Query(description="The id of what was acted on")] = None,
) -> Response:
    """Reaches back one year."""
    authorize_in_organization(caller, "org.audit.read")
    subject = subject and subject.lower()
    filters = audit_listing.Filters(since, until, category, action, result, actor_id, workspace_id, subject)
    return json(
        await services.database.read(
            lambda tx: audit_listing.listed(tx, services[AuditTerms], filters, paging)
        )
    )
