"""Signs a request, or adds a token to it, for a provider that has cloud credentials."""

import asyncio
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from yarl import URL

from roost.models.call import Endpoint
from roost.models.cloud import addresses, aws, checks
from roost.models.cloud.tokens import Tokens
from roost.models.connections import Connections
from roost.models.failures import MAX_QUOTE_CHARS, Fault
from roost.models.secrets import without_secrets
from roost.protocol.provider_auth import NewAwsAuth, NewAzureAuth, NewGoogleAuth, ServerIdentityAuth
from roost.settings import Settings

T = TypeVar("T")

MAX_ANSWER_BYTES = 256 * 1024
TIMEOUT_SECS = 10
_log = logging.getLogger(__name__)


class Credentials:
    def __init__(self, settings: Settings, connections: Connections) -> None:
        self._settings = settings
        self._connections = connections
        # Not the loop's own threads: these wait for requests, which may need one of those to look a name up.
        self._threads = ThreadPoolExecutor(8, thread_name_prefix="cloud-token")
        self._tokens = Tokens[str](self._threads)
        self._aws_keys = Tokens[aws.Keys](self._threads)

    async def add(
        self, endpoint: Endpoint, url: URL, headers: dict[str, str], body: bytes | None
    ) -> dict[str, str]:
        auth, cloud = endpoint.access.auth, addresses.cloud_of(endpoint)
        assert cloud
        if problem := checks.why_unusable(endpoint, cloud, self._settings):
            raise Fault("provider_auth", f"{problem}.")
        if cloud != "bedrock":
            fetch = partial(self._fetch_token, endpoint, asyncio.get_running_loop())
            token = await self._tokens.get(_token_key(endpoint), partial(_explained, endpoint, fetch))
            return headers | {"authorization": f"Bearer {token}"}
        if isinstance(auth, NewAwsAuth):
            keys = aws.Keys(auth.access_key_id, auth.secret_access_key, auth.session_token)
        else:
            keys = await self._aws_keys.get(None, partial(_explained, endpoint, aws.server_keys))
        service = "bedrock-mantle" if addresses.is_mantle(endpoint) else "bedrock"
        region = addresses.aws_region(endpoint) or ""
        return await asyncio.to_thread(aws.sign, keys, service, region, url, headers, body)

    def discard_token(self, endpoint: Endpoint) -> bool:
        """For a token that was refused. True if the provider uses tokens, so that a new one may help."""
        if endpoint.access.auth is None or addresses.cloud_of(endpoint) == "bedrock":
            return False
        self._tokens.discard(_token_key(endpoint))
        return True

    def close(self) -> None:
        self._tokens.close()
        self._aws_keys.close()
        self._threads.shutdown(wait=False, cancel_futures=True)

    def _fetch_token(self, endpoint: Endpoint, loop: asyncio.AbstractEventLoop) -> tuple[str, float]:
        from roost.models.cloud import bearer_tokens  # it needs `requests`, which comes with the extras

        def send(url: str, headers: dict[str, str], body: bytes | None) -> tuple[int, bytes]:
            sent = asyncio.run_coroutine_threadsafe(self._send(URL(url), headers, body), loop)
            return sent.result(TIMEOUT_SECS + 1)  # the loop may stop first

        auth, settings = endpoint.access.auth, self._settings
        if addresses.cloud_of(endpoint) == "vertex":
            key = auth.service_account if isinstance(auth, NewGoogleAuth) else None
            token, expires_at = bearer_tokens.google_token(key, settings.google_token_url, send)
        else:
            app, scope = auth if isinstance(auth, NewAzureAuth) else None, _azure_scope(endpoint)
            token, expires_at = bearer_tokens.azure_token(app, settings.azure_authority_url, scope, send)
        if not (token and token.isascii() and token.isprintable()):
            raise Fault("provider_unavailable", "got a token that cannot be sent in a header.", "retry")
        return token, expires_at

    async def _send(self, url: URL, headers: dict[str, str], body: bytes | None) -> tuple[int, bytes]:
        failed = f"got no token: the token service at {url.host_port_subcomponent}"
        try:
            async with asyncio.timeout(TIMEOUT_SECS), self._connections.request(url, headers, body) as answer:
                try:
                    await answer.content.readexactly(MAX_ANSWER_BYTES)
                except asyncio.IncompleteReadError as whole:
                    return answer.status, whole.partial
        except TimeoutError:
            raise Fault("provider_unavailable", f"{failed} did not answer in time.", "retry") from None
        except Fault as fault:
            what = fault.what.replace("its base URL", "the way to it")
            raise type(fault)(fault.code, f"{failed} {what}", fault.remedy) from None
        raise Fault("provider_unavailable", f"{failed} sent too large an answer.")


def _token_key(endpoint: Endpoint) -> tuple[object, ...]:
    """All of the credentials, so that only a provider that has the secret gets its token."""
    auth = endpoint.access.auth
    return auth and auth.model_dump_json(), addresses.cloud_of(endpoint), _azure_scope(endpoint)


def _azure_scope(endpoint: Endpoint) -> str:
    host = URL(endpoint.base_url).host or ""
    domain = host[-2:] if host.endswith((".azure.us", ".microsoft.us", ".azure.cn")) else "com"
    return f"https://cognitiveservices.azure.{domain}/.default"


def _explained(endpoint: Endpoint, fetch: Callable[[], T]) -> T:
    """Turns whatever a library raises into a `Fault`."""
    try:
        return fetch()
    except Exception as error:
        cause: BaseException | None = error
        while cause:  # a library may wrap the fault of a request in errors of its own
            if isinstance(cause, Fault):
                raise cause from None
            cause = cause.__cause__ or cause.__context__
        if isinstance(endpoint.access.auth, ServerIdentityAuth):
            # The library's words describe the server's files and environment, so only its log has them.
            _log.warning("The server's cloud identity gave no credentials: %s", error)
            what = "got no credentials from the server's own identity. The server's log says why."
            raise Fault("provider_auth", what, "retry") from None
        words = without_secrets(str(error.args[0] if error.args else ""), endpoint)
        quote = " ".join(words.split())[:MAX_QUOTE_CHARS]
        raise Fault("provider_auth", f"got no token for its credentials. Check them. ({quote})") from None
