"""Cuts a provider's headers, query and cloud credentials out of words that it sent back."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import quote, unquote, unquote_plus

from roost.models.access import shown_url
from roost.models.call import Endpoint
from roost.protocol.provider_auth import NewAwsAuth, NewAzureAuth

_LONG = 8  # shorter values are cut only where they stand alone, or they would be cut out of ordinary words
_MAX_CHARS = 64 * 1024


def without_secrets(text: str, endpoint: Endpoint, sent: Mapping[str, str] | None = None) -> str:
    """`sent` are the request's headers, which may hold a token."""
    text = text[:_MAX_CHARS]
    values = set(_secrets(endpoint, sent or {}))
    values |= {word for value in values for word in value.split() if len(word) >= _LONG}  # after "Bearer"
    values |= {quote(value, safe="") for value in values}
    for value in sorted(filter(None, values), key=len, reverse=True):
        if len(value) >= _LONG:
            text = text.replace(value, "[hidden]")
        else:
            text = re.sub(rf"(?<![\w-]){re.escape(value)}(?![\w-])", "[hidden]", text)
        text = text[:_MAX_CHARS]
    return text


def _secrets(endpoint: Endpoint, sent: Mapping[str, str]) -> Iterator[str]:
    access = endpoint.access
    yield from (value for _, value in access.headers)
    for pair in access.query.split("&"):
        if shown_url(f"?{pair}") != f"?{pair}":
            value = pair.partition("=")[2].strip("=") or pair
            yield from (value, unquote(value), unquote_plus(value))
    if access.auth:
        yield sent.get("x-amz-security-token", "")
        yield sent.get("authorization", "").rpartition(" ")[2]
    match access.auth:
        case NewAwsAuth(secret_access_key=secret) | NewAzureAuth(client_secret=secret):
            yield secret
