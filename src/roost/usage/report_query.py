"""The query for a usage report: its checks, and its cursors, which are valid for that query alone."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from roost.protocol.errors import InvalidRequest
from roost.protocol.usage import BucketWidth
from roost.usage.rows import Selection

COLUMNS = ("kind", "model_provider_id", "model", "session_id", "agent_id", "workspace_id")
MAX_DIMENSIONS = 8
_WIDTHS = {"1d": timedelta(days=1), "1h": timedelta(hours=1)}
_LABEL = re.compile(r"metadata\.[a-z0-9_]{1,64}")


class ForeignCursor(InvalidRequest):
    def __init__(self) -> None:
        super().__init__("after: must be the next_cursor of this same report")


@dataclass(frozen=True, slots=True)
class ReportQuery:
    starting_at: datetime  # in UTC, as is the end
    ending_at: datetime
    bucket_width: BucketWidth
    group_by: tuple[str, ...]
    metadata: Mapping[str, str]
    limit: int
    after: str | None

    def __post_init__(self) -> None:
        days = 7 if self.bucket_width == "1h" else 31
        if self.ending_at - self.starting_at > timedelta(days=days):
            raise InvalidRequest(
                f"ending_at: with bucket_width={self.bucket_width}, a report spans at most {days} days"
            )
        for name, at in (("starting_at", self.starting_at), ("ending_at", self.ending_at)):
            if self.bucket_width != "all" and (at.microsecond or at.timestamp() % self.width.total_seconds()):
                whole = "midnight" if self.bucket_width == "1d" else "a whole hour"
                raise InvalidRequest(f"{name}: with bucket_width={self.bucket_width}, must be {whole} in UTC")
        if len(self.group_by) > MAX_DIMENSIONS:
            raise InvalidRequest(f"group_by: may be given at most {MAX_DIMENSIONS} times")
        if not all(name in COLUMNS or _LABEL.fullmatch(name) for name in self.group_by):
            raise InvalidRequest(f"group_by: each must be one of {', '.join(COLUMNS)} or metadata.<key>")
        if len(set(self.group_by)) < len(self.group_by):
            raise InvalidRequest("group_by: one dimension is given twice")

    @property
    def width(self) -> timedelta:
        return _WIDTHS.get(self.bucket_width, self.ending_at - self.starting_at)

    def selection(self, workspace_id: UUID | None) -> Selection:
        return Selection(workspace_id, self.starting_at, self.ending_at, self.metadata)

    def cursor(self, workspace_id: UUID | None, sample: UUID) -> str:
        """Names a group by one of its usage rows, since its own values may be too long for a URL."""
        span = self.starting_at.isoformat(), self.ending_at.isoformat(), self.bucket_width
        query = repr((workspace_id, span, self.group_by, sorted(self.metadata.items())))
        return sample.hex + hashlib.sha256(query.encode()).hexdigest()[:16]

    def sample(self, workspace_id: UUID | None) -> UUID | None:
        """The usage row that `after` names."""
        if self.after is None:
            return None
        try:
            sample = UUID(self.after[:32])
        except ValueError:
            raise ForeignCursor from None
        if self.after != self.cursor(workspace_id, sample):
            raise ForeignCursor
        return sample
