"""What a feature adds to the server. Each has one such value in its `feature.py`, and `app.py` lists them."""

from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import UUID

from fastapi import APIRouter

from roost.identity.audit_names import NameQuery
from roost.identity.ownership import OwnerHook
from roost.log.append import AppendHook
from roost.runtime.timers import Job
from roost.services import Services
from roost.sessions.deletion.purging import DeleteHook
from roost.settings import Settings
from roost.storage.stored_files import StoredFiles
from roost.tools.source import Source


@dataclass(frozen=True, kw_only=True)
class Feature:
    routers: Sequence[APIRouter] = ()
    check_settings: Callable[[Settings], object] | None = None
    """Raises `StartupError`. It runs before the database is opened, and so before any migration."""
    start: Callable[[Services], Awaitable[None]] | None = None
    """Builds the feature's running parts, and adds them to the services."""
    jobs: Callable[[Services], Iterable[Job]] | None = None
    source: Callable[[Services], Source[Any]] | None = None
    """Its tools, which agents are granted."""
    on_append: AppendHook | None = None
    """Runs in the transaction that appends rows to a session's log."""
    on_delete: DeleteHook | None = None
    """Runs in the transactions that purge a deleted session or workspace."""
    on_owner_change: OwnerHook | None = None
    """Runs when a person or an API key loses access, or a key is taken over."""
    delete_files: Callable[[Services, UUID], Awaitable[bool]] | None = None
    """Removes a deleted session's files that are not blobs. False if it must be tried again later."""
    stored_files: Sequence[StoredFiles] = ()
    """The files that its rows refer to. Start-up, backup, the doctor and a move check that they exist."""
    audit_actions: Mapping[str, str] = field(default_factory=dict)
    """What a refused request attempted, by route name, where `denials.attempt_of` would misname it."""
    audit_names: Mapping[str, NameQuery] = field(default_factory=dict)
    """For each kind of subject in the audit log, the query for its id and its present name."""
