"""A POST's effect and its receipt, committed together."""

import hashlib
import hmac
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeVar, cast
from uuid import UUID

from fastapi import Request, Response
from pydantic import BaseModel

from roost.db.database import Tx, Writing
from roost.http import receipts
from roost.http.authentication import WORKSPACE_HEADER
from roost.http.bodies import JsonRequest
from roost.http.dependencies import services_of
from roost.http.receipts import Receipt
from roost.http.responses import encode, json
from roost.identity.callers import Caller, SessionCaller, UserCaller
from roost.protocol.errors import InvalidRequest
from roost.sessions.access import Access
from roost.sessions.commands import Around

M = TypeVar("M", bound=BaseModel)
KEY_HEADER = "Idempotency-Key"
MAX_KEY_CHARS = 255


@dataclass(frozen=True, slots=True)
class Done:
    body: BaseModel | bytes | None
    status: int = 200
    replay: BaseModel | None = None
    """Where `body` holds a secret: what is stored in its place, and replayed."""
    replay_status: int = 200


class Keyed(NamedTuple):
    """What tells a request with an idempotency key from others."""

    key_hash: bytes
    input_hash: bytes


async def commit(
    request: Request,
    caller: Caller,
    work: Callable[[Tx], Done],
    *,
    session_id: UUID | None = None,
    write: Writing | None = None,
) -> Response:
    """Run `work` in a write, unless the request's key shows that it has run. A failure is not stored.

    With `session_id`, the receipt is deleted along with that session.
    A raw body must have been read by `transfers`, which notes its digest as the input.
    """
    write = write or services_of(request).database.write
    return await commit_keyed(write, keyed(request, caller), work, session_id)


def keyed(request: Request, caller: Caller) -> Keyed | None:
    key = request.headers.get(KEY_HEADER)
    if key is None:
        return None
    if not 1 <= len(key) <= MAX_KEY_CHARS:
        raise InvalidRequest(f"{KEY_HEADER}: must be 1 to {MAX_KEY_CHARS} characters")
    return Keyed(*_hashes(cast(JsonRequest, request), caller, key))


async def was_answered(request: Request, caller: Caller) -> bool:
    """Whether the request's key has a receipt, for this input or another."""
    if (key := keyed(request, caller)) is None:
        return False
    return await services_of(request).database.read(lambda tx: receipts.exists(tx, key.key_hash))


async def commit_keyed(
    write: Writing,
    key: Keyed | None,
    work: Callable[[Tx], Done],
    session_id: UUID | None,
) -> Response:
    """`commit`, for a node that has the request's key but not the request."""
    if key is None:
        return _response(_answer(await write(work)))

    def once(tx: Tx) -> Response:
        if earlier := _claim(tx, key):
            return earlier
        return _response(_store(tx, key, work(tx), session_id))

    return await write(once)


async def run_command(
    request: Request, access: Access, command: Callable[[Around[M]], Awaitable[M]]
) -> Response:
    """`commit`, for a command of `Sessions`, which makes its own write."""
    key = keyed(request, access.caller)

    def once(tx: Tx, work: Callable[[Tx], M]) -> M:
        if key and (earlier := _claim(tx, key)):
            raise _Replayed(earlier)
        result = work(tx)
        if key:
            _store(tx, key, Done(result), access.session_id)
        return result

    try:
        return json(await command(once))
    except _Replayed as replayed:
        return replayed.response


class _Replayed(Exception):
    def __init__(self, response: Response) -> None:
        self.response = response


def _claim(tx: Tx, key: Keyed) -> Response | None:
    """The earlier answer, or None if the key is now this transaction's."""
    if (earlier := receipts.claim(tx, *key)) is None:
        return None
    response = _response(earlier)
    response.headers["Idempotency-Replayed"] = "true"
    return response


def _store(tx: Tx, key: Keyed, done: Done, session_id: UUID | None) -> Receipt:
    answer = _answer(done)
    stored = answer if done.replay is None else Receipt(done.replay_status, encode(done.replay))
    receipts.fill(tx, key.key_hash, stored, session_id)
    return answer


def _hashes(request: JsonRequest, caller: Caller, key: str) -> tuple[bytes, bytes]:
    # A client whose session token expires resends under the same key with a new token.
    owner = caller.session_id if isinstance(caller, SessionCaller) else caller.id
    in_named_workspace = isinstance(caller, UserCaller) and not request.path_params
    workspace = request.headers.get(WORKSPACE_HEADER, "").lower() if in_named_workspace else ""
    key_hash = hashlib.sha256(f"{owner}\n{key}\n{request.scope['path']}".encode()).digest()
    given = b"\n".join((workspace.encode(), request.scope["query_string"], request.canonical))
    # Keyed with what is not stored, so a secret in the body cannot be guessed from its receipt.
    return key_hash, hmac.digest(key.encode(), given, "sha256")


def _answer(done: Done) -> Receipt:
    return Receipt(done.status, None if done.body is None else encode(done.body))


def _response(answer: Receipt) -> Response:
    return Response(status_code=answer.status) if answer.body is None else json(answer.body, answer.status)


class _Unanswered(Exception):
    pass


async def stored_answer(request: Request, caller: Caller) -> Response | None:
    """The stored answer to this request, if it has one."""
    if KEY_HEADER not in request.headers:
        return None

    def withdraw(tx: Tx) -> Done:
        raise _Unanswered

    try:
        return await commit(request, caller, withdraw)
    except _Unanswered:
        return None
