"""The client itself."""

import os
import re
import ssl
from dataclasses import replace
from typing import ClassVar, cast

from roost.client.agents import Agents
from roost.client.connection import Connection, RenewToken
from roost.client.endpoint import Endpoint, Id
from roost.client.feeds import Pages
from roost.client.keys import ApiKeys
from roost.client.packages import Functions, Skills
from roost.client.people import Auth, Invitations, Me, Organization, Workspaces
from roost.client.providers import LocalModel, Providers
from roost.client.sessions import Sessions
from roost.client.sync_async import Async, M, Scoped, Sync, operation
from roost.client.transfers import Download
from roost.client.usage_and_audit import Audit, Rates, Usage
from roost.client.vaults import Credentials, OAuthClients, Vaults
from roost.client.webhooks import Webhooks
from roost.protocol.approvals import InboxItem
from roost.protocol.base import JsonObject
from roost.protocol.search import Hit
from roost.protocol.volume import DownloadLink

DEFAULT_URL = "http://127.0.0.1:8700"

_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:(?P<port>\d{1,5}))?(/[^\s?#]*)?", re.IGNORECASE)


class _Client(Scoped[M]):
    _MODE: ClassVar[Sync | Async]

    def __init__(
        self,
        url: str | None = None,
        api_key: str | None = None,
        *,
        workspace_id: Id | None = None,
        timeout_secs: float = 60,
        retry_secs: float = 60,
        tls: ssl.SSLContext | None = None,
        renew_token: RenewToken | None = None,
    ) -> None:
        """`url` and `api_key` default to ROOST_URL and ROOST_API_KEY.

        The key may also be a session token or a user's token. `timeout_secs` bounds each silence of
        the server, and `retry_secs` how long a failing request or a broken stream is tried again.
        `renew_token` gives a new token after a 401, and the request or the stream then goes on with that.
        """
        super().__init__(cast(M, self._MODE))
        url = _checked_url(url or os.environ.get("ROOST_URL") or DEFAULT_URL)
        api_key = _checked_key(os.environ.get("ROOST_API_KEY", "") if api_key is None else api_key)
        self._connection = Connection(url, api_key, workspace_id, timeout_secs, retry_secs, tls, renew_token)
        self._root = Endpoint(self._mode, self._connection, url)
        api = self._root / "v1"
        self.sessions = Sessions(api / "sessions")
        self.agents = Agents(api)
        self.skills = Skills(api)
        self.functions = Functions(api)
        self.providers = Providers(api)
        self.local_model = LocalModel(api / "local-model")
        self.vaults = Vaults(api / "vaults")
        self.credentials = Credentials(api / "vaults")
        self.oauth_clients = OAuthClients(api / "oauth-clients")
        self.api_keys = ApiKeys(api / "api-keys")
        self.webhooks = Webhooks(api / "webhooks")
        self.usage = Usage(api)
        self.rates = Rates(api / "organization" / "rates")
        self.audit = Audit(api / "organization" / "audit-logs")
        self.auth = Auth(api / "auth")
        self.me = Me(api / "me")
        self.organization = Organization(api / "organization")
        self.invitations = Invitations(api / "organization" / "invitations")
        self.workspaces = Workspaces(api / "workspaces")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"

    @property
    def url(self) -> str:
        return self._connection.url

    @property
    def workspace_id(self) -> Id | None:
        """Where a user lists and creates. An API key has its own."""
        return self._connection.workspace_id

    @workspace_id.setter
    def workspace_id(self, workspace_id: Id | None) -> None:
        self._connection.workspace_id = workspace_id

    def inbox(self, *, limit: int | None = None) -> Pages[InboxItem, M]:
        """Every approval and form that waits in the workspace, the nearest deadline first."""
        return (self._root / "v1" / "inbox").paged(InboxItem, {}, "after", limit)

    def search(self, q: str, *, limit: int | None = None) -> Pages[Hit, M]:
        """Messages of the workspace that have all these words, newest first."""
        return (self._root / "v1" / "search").paged(Hit, {"q": q}, "after", limit, first_page=20)

    def download(self, link: DownloadLink) -> Download[M]:
        """What a `link` method's answer leads to. The key is not sent there."""
        return Download(replace(self._root.public, url=link.url))

    @operation
    async def check_health(self) -> None:
        """Raises unless the server answers."""
        await (self._root / "healthz").public.get(JsonObject)

    @operation
    async def openapi(self) -> JsonObject:
        return await (self._root / "openapi.json").public.get(JsonObject)

    @operation
    async def close(self) -> None:
        """Closes its connections, as the end of a `with` block does."""
        await self._connection.close()

    async def _exit(self, failed: bool) -> None:
        await self._connection.close()


class Roost(_Client[Sync]):
    """A client whose methods block. Threads may share one, and so may processes that fork."""

    _MODE = Sync()


class AsyncRoost(_Client[Async]):
    """The same client for asyncio: `await` its methods, and use `async for` and `async with`."""

    _MODE = Async()


def _checked_url(url: str) -> str:
    match = _URL.fullmatch(url.strip())
    if not match or int(match["port"] or 0) > 65535:
        raise ValueError(f"Roost's URL (ROOST_URL) must look like {DEFAULT_URL}, with no user name or query.")
    return match[0].rstrip("/").removesuffix("/v1")


def _checked_key(key: str) -> str:
    # A key that is read from a file tends to bring a BOM or a line ending along.
    key = key.lstrip("\ufeff").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise ValueError("The API key (ROOST_API_KEY) holds a space or a character that no key has.")
    return key
