"""People, their workspaces, and signing in."""

import re
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

from pydantic import AfterValidator, Field, StringConstraints

from roost.protocol.base import NoNul, Wire

Role = Literal["admin", "member"]


def check_email(email: str) -> str:
    if not (len(email) <= 320 and re.fullmatch(r"[^@\s]+@[^@\s]+", email) and email.isprintable()):
        raise ValueError("must be an email address, such as admin@example.com")
    return email


Email = Annotated[str, StringConstraints(strip_whitespace=True, max_length=320), AfterValidator(check_email)]
PersonName = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), NoNul]


class User(Wire):
    id: UUID
    display_name: str | None
    primary_email: str | None


class OrganizationSummary(Wire):
    id: UUID
    handle: str
    name: str


class Me(Wire):
    user: User
    organization: OrganizationSummary
    role: Role


class MePatch(Wire):
    display_name: PersonName | None


class Workspace(Wire):
    id: UUID
    organization_id: UUID
    name: str
    created_at: datetime


class Setup(Wire):
    token: str = Field(repr=False, description="From the link that `roost serve` printed")
    email: Email
    display_name: PersonName | None = None
    password: str = Field(repr=False, min_length=10, max_length=1024)


class SignIn(Wire):
    email: Annotated[str, StringConstraints(max_length=320), NoNul]
    password: str = Field(repr=False, max_length=1024)


class AccessToken(Wire):
    access_token: str = Field(repr=False)
    expires_at: datetime
