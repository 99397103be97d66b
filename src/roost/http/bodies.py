"""Request bodies: strict JSON, within limits."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

from fastapi import Request

from roost.db.pacing import Turns
from roost.http.throttle import Share
from roost.http.validation import MAX_NAME_CHARS, BodyType
from roost.protocol.errors import InvalidRequest
from roost.settings import Settings

_JSON_TYPE = re.compile(r"application/([\w.-]+\+)?json\s*(;.*)?", re.IGNORECASE)
_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"?|(?P<open>[\[{])|(?P<close>[\]}])|(?P<comma>,)', re.DOTALL)
_TOKENS_PER_VALUE = 4
# Past either of these, a body is parsed on the thread below. There is one, since parsing needs the GIL.
_QUICK_BYTES, _QUICK_VALUES = 64 * 1024, 500
_parser, _turns = ThreadPoolExecutor(1, thread_name_prefix="roost-parse"), Turns()


class JsonRequest(Request):
    """A request whose body has been through `read_json` by the time FastAPI asks for it."""

    canonical = b""
    """The body with its keys sorted and no spacing, so that equal inputs have equal bytes."""
    _validated: Any = None

    async def read_json(self, expected: BodyType, settings: Settings, max_bytes: int, share: Share) -> None:
        if not (body := await self._read_at_most(max_bytes, share)):
            return
        if not _JSON_TYPE.fullmatch(self.headers.get("content-type", "")):
            raise InvalidRequest("Send the body with the header Content-Type: application/json.")

        def parse() -> None:
            value, self.canonical = _parse(body, settings)
            self._validated = expected.validate(value)

        if len(body) <= _QUICK_BYTES and sum(map(body.count, (b",", b"[", b"{"))) <= _QUICK_VALUES:
            parse()
        else:
            await _turns.run(share.credential, _parser, parse)

    async def body(self) -> bytes:
        return self.canonical

    async def json(self) -> Any:
        return self._validated

    async def _read_at_most(self, max_bytes: int, share: Share) -> bytearray:
        too_large = f"The body is larger than the limit of {max_bytes} bytes."
        if int(self.headers.get("content-length", 0)) > max_bytes:
            raise InvalidRequest(too_large)
        body = bytearray()
        async for chunk in self.stream():
            if len(body) + len(chunk) > max_bytes:
                raise InvalidRequest(too_large)
            share.hold(len(chunk))
            body += chunk
        return body


def _parse(body: bytearray, settings: Settings) -> tuple[Any, bytes]:
    try:
        text = body.decode("utf-8-sig")
        _check_shape(text, settings.max_body_depth, settings.max_body_values)
        value = json.loads(text, object_pairs_hook=_object)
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


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for name, value in pairs:
        if name in found:
            raise InvalidRequest(f"The body has the field {name[:MAX_NAME_CHARS]!r} twice in one object.")
        found[name] = value
    return found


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
