"""Messages that a search found."""

from datetime import datetime
from typing import Literal
from uuid import UUID

from pydantic import Field

from roost.protocol.base import Wire


class Excerpt(Wire):
    """Plain text, as it was written."""

    before: str
    match: str
    after: str


class Hit(Wire):
    session_id: UUID
    session_name: str
    agent_name: str
    seq: int
    role: Literal["user", "assistant"]
    created_at: datetime
    excerpt: Excerpt


class Hits(Wire):
    items: list[Hit]
    next_cursor: str | None = Field(description="A page may be short, or even empty, before the last")
