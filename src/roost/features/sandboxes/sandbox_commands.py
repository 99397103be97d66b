"""What a request may have done to a sandbox. In a cluster, the worker that has it does that, and answers."""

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
class Order:
    action: Literal["sandbox_suspended", "sandbox_retired", "sandbox_archive_deleted"]  # as it is audited
    access: Access
    name: str
    key: Keyed | None


_AS_JSON = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", defer_build=True)
_ORDER = TypeAdapter(tuple[Order], config=_AS_JSON)  # in a tuple, since a dataclass would take no config
_ANSWER = TypeAdapter(tuple[bytes, int, dict[str, str]], config=_AS_JSON)


async def give(services: Services, order: Order) -> Response:
    if services.cluster and (
        answered := await services.cluster.worker_rpc.ask(order.access.session_id, _ORDER.dump_json((order,)))
    ):
        return Response(*_ANSWER.validate_json(answered))
    return await _obey(services, order)


async def answer(services: Services, request: bytes) -> bytes:
    """For an order that another node was given."""
    try:
        response = await _obey(services, *_ORDER.validate_json(request))
    except RoostError as error:
        response = refusal(error)
    except Exception:
        logger.exception("An order for a sandbox failed")
        response = refusal(RoostError("Roost hit an internal error. The worker's log has the details."))
    return _ANSWER.dump_json((bytes(response.body), response.status_code, dict(response.headers)))


async def _obey(services: Services, order: Order) -> Response:
    access, action, name = order.access, order.action, order.name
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

        return await commit_keyed(services.database.write, order.key, work, access.session_id)

    if action == "sandbox_suspended":
        return await services[Sandboxes].order(access.session_id, name, "suspended", record)
    return await services[Sandboxes].order(access.session_id, name, "archived", record)
