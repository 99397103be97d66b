"""What waits for a person in a workspace, and the tools that no longer ask in a session."""

from datetime import datetime
from typing import Annotated
from uuid import UUID

from pydantic import Field

from roost.protocol.base import Wire, omitted
from roost.protocol.events import ApprovalRequested, InputRequested


class InboxItem(Wire):
    session_id: UUID
    session_name: str
    agent_id: UUID
    agent_name: str
    event: Annotated[ApprovalRequested | InputRequested, Field(discriminator="type")]


class InboxPage(Wire):
    items: list[InboxItem]
    total: int = Field(description="On all pages")
    next_cursor: str | None


class Allowance(Wire):
    """A tool that runs without approval for the rest of a session."""

    id: str = Field(description="The id of the call whose approval gave it")
    server: str
    tool: str
    created_at: datetime
    granted_by: str
    granted_by_name: str | None
    on_behalf_of: str | None = omitted()


class Allowances(Wire):
    items: list[Allowance]
