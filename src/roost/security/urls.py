"""URLs that a request asks Roost to keep."""

from roost.protocol.errors import InvalidRequest
from roost.security.guard import Guard, Refused


def check(guard: Guard, field: str, url: str) -> None:
    """Refuses the request, naming its field, if the guard would never let the URL be used."""
    try:
        guard.check_url(url)
    except Refused as refused:
        raise InvalidRequest(f"{field}: {refused}") from None
