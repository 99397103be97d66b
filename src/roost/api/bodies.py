"""Request bodies: strict JSON, within limits."""

import json
import re
from itertools import islice
from typing import Any

from fastapi import Request, Response
from starlette.types import Receive, Scope, Send

from roost.protocol.errors import InvalidRequest
from roost.settings import MIB, Settings

_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])|(?P<comma>,)', re.DOTALL)
_TOKENS_PER_VALUE = 4
MAX_DISCARDED_BYTES = 64 * MIB


class BodyTooLarge(InvalidRequest):
    pass


class HangUp(Response):
    """Sends `answer` at once, and closes the connection on a client that keeps sending."""

    def __init__(self, answer: Response) -> None:
        super().__init__(answer.body, answer.status_code, {**answer.headers, "connection": "close"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        await send({"type": "http.response.body", "body": self.body, "more_body": True})
        # Some clients read nothing until they have sent everything, and would see only a broken connection.
        discarded = 0
        while discarded < MAX_DISCARDED_BYTES and (message := await receive()).get("more_body"):
            discarded += len(message["body"])
        await send({"type": "http.response.body"})


class JsonRequest(Request):
    """A request whose body has been through `read_json` by the time FastAPI asks for it."""

    canonical = b""
    """The body with its keys sorted and no spacing, so that equal inputs have equal bytes."""

    async def read_json(self, settings: Settings, max_bytes: int) -> None:
        self._body = await self._read_at_most(max_bytes)
        if not self._body:
            return
        if not _JSON_TYPE.fullmatch(self.headers.get("content-type", "")):
            raise InvalidRequest("Send the body with the header Content-Type: application/json.")
        self._json, self.canonical = _parse(self._body, settings)

    async def _read_at_most(self, max_bytes: int) -> bytes:
        too_large = f"The body is larger than the limit of {max_bytes} bytes."
        if int(self.headers.get("content-length", 0)) > max_bytes:
            raise BodyTooLarge(too_large)
        body = bytearray()
        async for chunk in self.stream():
            body += chunk
            if len(body) > max_bytes:
                raise BodyTooLarge(too_large)
        return bytes(body)


def _parse(body: bytes, settings: Settings) -> tuple[Any, bytes]:
    try:
        text = body.decode("utf-8-sig")
        _check_shape(text, settings.max_body_depth, settings.max_body_values)
        value = json.loads(text)
        # Writing it back is also what finds NaN, infinities and lone surrogates, wherever they are.
        canonical = json.dumps(
            value, ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":")
        )
        return value, canonical.encode()
    except UnicodeDecodeError:
        raise InvalidRequest("The body is not UTF-8.") from None
    except UnicodeEncodeError:
        raise InvalidRequest("The body has a \\u escape that is half of a surrogate pair.") from None
    except json.JSONDecodeError as error:
        raise InvalidRequest(f"The body is not valid JSON. {error}") from None
    except ValueError:
        raise InvalidRequest("The body has a number that is NaN, infinite or too long.") from None


def _check_shape(text: str, max_depth: int, max_values: int) -> None:
    """Runs before parsing, since a few megabytes of `[],` would take hundreds once parsed."""
    brackets = text.count("[") + text.count("{")
    if brackets <= max_depth and brackets + text.count(",") < max_values:
        return
    depth, values = 0, 1
    # With more tokens than this and too few values to be refused here, the text is not JSON.
    for token in islice(_TOKEN.finditer(text), _TOKENS_PER_VALUE * max_values):
        depth += (token.lastgroup == "open") - (token.lastgroup == "close")
        values += token.lastgroup in ("open", "comma")
        if depth > max_depth:
            raise InvalidRequest(f"The body is nested deeper than the limit of {max_depth} levels.")
        if values > max_values:
            raise InvalidRequest(f"The body has more than the limit of {max_values} JSON values.")
