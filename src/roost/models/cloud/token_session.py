"""A `requests` session for the credential libraries, whose requests go out through the guard."""

import io
from collections.abc import Callable
from typing import Any

import requests
from requests.adapters import BaseAdapter

from roost.models.failures import Fault

# From a URL, headers and a body to a status and a body. It blocks.
Send = Callable[[str, dict[str, str], bytes | None], tuple[int, bytes]]


class TokenSession(requests.Session):
    def __init__(self, send: Send) -> None:
        super().__init__()
        self.trust_env = False
        self.headers.clear()
        for prefix in list(self.adapters):
            self.mount(prefix, _Adapter(send))


class _Adapter(BaseAdapter):
    def __init__(self, send: Send) -> None:
        self._send = send

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        body = request.body.encode() if isinstance(request.body, str) else request.body
        assert body is None or isinstance(body, bytes)
        headers = {name: str(value) for name, value in request.headers.items()}
        status, content = self._send(str(request.url), headers, body)
        # Raised here, or the library would follow a redirect with the secret, or sleep and try again.
        if 300 <= status < 400 or status in (408, 429) or status >= 500:
            what = f"got no token: the token service answered HTTP {status}. Try again later."
            raise Fault("provider_unavailable", what, "retry")
        response = requests.Response()
        response.status_code, response.raw = status, io.BytesIO(content)
        response.url, response.request, response.encoding = str(request.url), request, "utf-8"
        response.headers["content-type"] = "application/json"
        return response

    def close(self) -> None:
        """The connections belong to the model client."""
