"""Roost's client ID metadata document. Its URL is a client id that needs no registration."""

from urllib.parse import urlsplit

from roost.protocol.base import JsonObject
from roost.security.guard import Guard, Refused
from roost.settings import Settings

PATH = "/client-metadata.json"
CLIENT_NAME = "Roost"
_CONSOLE_CALLBACK = "/oauth/callback"


def document(settings: Settings) -> JsonObject | None:
    """None if this server publishes none."""
    origin = (settings.public_url or "").removesuffix("/")
    if settings.oauth_client_metadata == "never" or not origin.startswith("https://"):
        return None
    return {
        "client_id": origin + PATH,
        "client_name": CLIENT_NAME,
        "client_uri": origin,
        # Only the operator adds to these, since a consent page shows this server's name for each of them.
        "redirect_uris": [origin + _CONSOLE_CALLBACK, *settings.oauth_redirect_uris],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    }


async def client_id(settings: Settings, redirect_uri: str, *, can_register: bool) -> str | None:
    """The document's URL, or None if Roost should register instead."""
    published = document(settings)
    if published is None or redirect_uri not in published["redirect_uris"]:
        return None
    url: str = published["client_id"]
    # The authorization server fetches the document, and most cannot reach into a private network.
    usable = settings.oauth_client_metadata == "always" or not can_register or await _is_public(url)
    return url if usable else None


async def _is_public(url: str) -> bool:
    parts = urlsplit(url)
    try:
        await Guard([]).resolve(parts.hostname or "", parts.port or 443, secure=True)
    except (Refused, OSError):
        return False
    return True
