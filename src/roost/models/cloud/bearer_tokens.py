"""Tokens from Google's and Microsoft's own libraries. All of it blocks, so call it on a thread.

The libraries are extras, and slow to import, so each is imported where it is used. The server's own identity
is found as its library finds it, without the guard: the operator chose where it comes from, and that is often
a metadata address.
"""

import time
from datetime import UTC
from typing import Any

from roost.models.cloud.token_session import Send, TokenSession
from roost.protocol.provider_auth import NewAzureAuth, ServiceAccountKey

_GOOGLE_SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def google_token(key: ServiceAccountKey | None, token_url: str, send: Send) -> tuple[str, float]:
    """A token and the time at which it expires. Without a key, it is the server's own."""
    import google.auth
    from google.auth.transport.requests import Request
    from google.oauth2.service_account import Credentials

    credentials: Any
    if key is None:
        credentials, _ = google.auth.default(scopes=_GOOGLE_SCOPES)
        credentials.refresh(Request())
    else:
        info = key.model_dump(include={"client_email", "private_key", "private_key_id"})
        info["token_uri"] = token_url
        credentials = Credentials.from_service_account_info(  # type: ignore[no-untyped-call]
            info, scopes=_GOOGLE_SCOPES
        )
        credentials.refresh(Request(TokenSession(send)))
    expiry = credentials.expiry
    return credentials.token, expiry.replace(tzinfo=UTC).timestamp() if expiry else time.time() + 600


def azure_token(auth: NewAzureAuth | None, authority: str, scope: str, send: Send) -> tuple[str, float]:
    from azure.core.pipeline.transport import RequestsTransport
    from azure.identity import ClientSecretCredential, DefaultAzureCredential

    credential: ClientSecretCredential | DefaultAzureCredential
    if auth is None:
        credential = DefaultAzureCredential(authority=authority)
    else:
        credential = ClientSecretCredential(
            auth.tenant_id,
            auth.client_id,
            auth.client_secret,
            authority=authority,
            disable_instance_discovery=True,  # the operator chose the authority
            retry_total=0,
            transport=RequestsTransport(session=TokenSession(send), session_owner=False),
        )
    with credential:
        token = credential.get_token(scope)
    return token.token, token.expires_on
