"""Suspends or retires a sandbox, or deletes its archive. In a cluster, the worker that has it does so."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fastapi import Response
from pydantic import ConfigDict, TypeAdapter

from roost.db.database import Tx
from roost.features.sandboxes.service import Sandboxes
from roost.http.errors import refusal
from roost.http.idempotency import Done, Keyed, commit_keyed
from roost.http.responses import no_content
from roost.protocol.errors import RoostError
from roost.services import Services
from roost.sessions.access import Access

logger = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Command:
    action: Literal["sandbox_suspended", "sandbox_retired", "sandbox_archive_deleted"]  # as it is audited
    access: Access
    name: str
    key: Keyed | None


_AS_JSON = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)
_COMMAND = TypeAdapter(tuple[Command], config=_AS_JSON)  # in a tuple, since a dataclass would take no config
_RESPONSE = TypeAdapter(tuple[bytes, int, dict[str, str]], config=_AS_JSON)


async def dispatch(services: Services, command: Command) -> Response:
    """Runs the command here, or sends it to the worker that has the session's lease."""
    if services.cluster and (
        answered := await services.cluster.worker_rpc.ask(
            command.access.session_id, _COMMAND.dump_json((command,))
        )
    ):
        return Response(*_RESPONSE.validate_json(answered))
    return await _execute(services, command)


async def answer(services: Services, request: bytes) -> bytes:
    """Runs a command that another node sent, and returns the encoded response."""
    try:
        response = await _execute(services, *_COMMAND.validate_json(request))
    except RoostError as error:
        response = refusal(error)
    except Exception:
        logger.exception("A command for a sandbox failed")
        response = refusal(RoostError("Roost hit an internal error. The worker's log has the details."))
    return _RESPONSE.dump_json((bytes(response.body), response.status_code, dict(response.headers)))


async def _execute(services: Services, command: Command) -> Response:
    access, action, name = command.access, command.action, command.name
    if action == "sandbox_archive_deleted":
        await services[Sandboxes].delete_archive(
            access.session_id, name, lambda tx, size: access.audit(tx, action, bytes=size)
        )
        return no_content()

    async def record(accept: Callable[[Tx], bool]) -> Response:
        def work(tx: Tx) -> Done:
            if accept(tx):
                access.audit(tx, action, name=name)
            return Done(None, 204)

        return await commit_keyed(services.database.write, command.key, work, access.session_id)

    if action == "sandbox_suspended":
        return await services[Sandboxes].change_status(access.session_id, name, "suspended", record)
    return await services[Sandboxes].change_status(access.session_id, name, "archived", record)
