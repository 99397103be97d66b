"""The signed-in user, and their workspaces."""

from uuid import UUID

from fastapi import Response

from roost.api import responses
from roost.api.auth import Person, Who
from roost.api.paging import Paging, Search
from roost.api.responses import json
from roost.api.services import Use
from roost.protocol.base import Page
from roost.protocol.people import Me, MePatch, Workspace
from roost.workspace import people
from roost.workspace.access import authorize

router = responses.router("/v1", "People")


@router.get("/me", response_model=Me)
async def get_me(user: Person, use: Use) -> Response:
    return json(await use.database.read(lambda tx: people.me(tx, user.id)))


@router.patch("/me", response_model=Me)
async def update_me(user: Person, use: Use, body: MePatch) -> Response:
    return json(await use.database.write(lambda tx: people.rename(tx, user.id, body.display_name)))


@router.get("/workspaces", response_model=Page[Workspace])
async def list_workspaces(user: Person, use: Use, paging: Paging, search: Search = None) -> Response:
    """The workspaces of which the user is a member."""
    return json(await use.database.read(lambda tx: people.workspaces_of(tx, user, search, paging)))


@router.get("/workspaces/{workspace_id}", response_model=Workspace)
async def get_workspace(workspace_id: UUID, caller: Who, use: Use) -> Response:
    authorize(caller, workspace_id, "workspace.read", "workspace")
    return json(await use.database.read(lambda tx: people.workspace(tx, workspace_id)))
