"""What the server records: usage, the rates that price it, and the audit log."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Unpack

from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.sync_async import M, operation
from roost.protocol.audit import AuditEntry, AuditResult
from roost.protocol.rates import Rate, Terms
from roost.protocol.usage import BucketWidth, UsageEvent, UsageReport

REPORT_PAGE = 1000


class Usage(Resource[M]):
    """Of one workspace or, with no id, of the whole organization."""

    def list(
        self,
        workspace_id: Id | None = None,
        *,
        starting_at: datetime | None = None,
        ending_at: datetime | None = None,
        metadata: Mapping[str, str] | None = None,
        **paging: Unpack[Paging],
    ) -> Pages[UsageEvent, M]:
        filters = given(starting_at=starting_at, ending_at=ending_at, metadata=metadata)
        return (self._of(workspace_id) / "usage").pages(UsageEvent, filters, **paging)

    @operation
    async def report(
        self,
        workspace_id: Id | None = None,
        *,
        starting_at: datetime,
        ending_at: datetime,
        bucket_width: BucketWidth = "all",
        group_by: Sequence[str] = (),
        metadata: Mapping[str, str] | None = None,
    ) -> UsageReport:
        """The whole report, however many pages it has."""
        at = self._of(workspace_id) / "usage-report"
        query = given(
            starting_at=starting_at,
            ending_at=ending_at,
            bucket_width=bucket_width,
            group_by=group_by,
            metadata=metadata,
            limit=REPORT_PAGE,
        )
        report = page = await at.get(UsageReport, **query)
        while page.next_cursor is not None:
            page = await at.get(UsageReport, **query, after=page.next_cursor)
            report.items.extend(page.items)
        return report.model_copy(update={"next_cursor": None})

    def _of(self, workspace_id: Id | None) -> Endpoint[M]:
        return self._at / "organization" if workspace_id is None else self._at / "workspaces" / workspace_id


class Rates(Resource[M]):
    def list(self, **paging: Unpack[Paging]) -> Pages[Rate, M]:
        return self._at.pages(Rate, **paging)

    @operation
    async def set(self, terms: Terms | Json) -> Rate:
        """Replaces the rate that applies to the same things, if there is one."""
        return await self._at.put(Rate, terms)

    @operation
    async def delete(self, rate_id: Id) -> None:
        await (self._at / rate_id).delete()


class Audit(Resource[M]):
    def list(
        self,
        *,
        since: datetime | None = None,
        until: datetime | None = None,
        category: str | None = None,
        action: str | None = None,
        result: AuditResult | None = None,
        actor_id: Id | None = None,
        workspace_id: Id | None = None,
        subject: Id | None = None,
        **paging: Unpack[Paging],
    ) -> Pages[AuditEntry, M]:
        filters = given(
            since=since,
            until=until,
            category=category,
            action=action,
            result=result,
            actor_id=actor_id,
            workspace_id=workspace_id,
            subject=subject,
        )
        return self._at.pages(AuditEntry, filters, **paging)
