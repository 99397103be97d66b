"""AWS credentials and signatures, from botocore. All of it blocks, so call it on a thread."""

import time
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from yarl import URL

# botocore renews credentials at least ten minutes before they expire.
_GOOD_FOR_SECS = 540


@dataclass(frozen=True, slots=True)
class Keys:
    access_key_id: str
    secret_access_key: str = field(repr=False)
    session_token: str | None = field(repr=False)


def server_keys() -> tuple[Keys, float]:
    """The server's own keys, and the time until which they can be used."""
    from botocore.exceptions import NoCredentialsError

    if (credentials := _session().get_credentials()) is None:
        raise NoCredentialsError
    frozen = credentials.get_frozen_credentials()
    return Keys(frozen.access_key, frozen.secret_key, frozen.token), time.time() + _GOOD_FOR_SECS


def sign(
    keys: Keys, service: str, region: str, url: URL, headers: dict[str, str], body: bytes | None
) -> dict[str, str]:
    """`headers`, with those of Signature Version 4."""
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    method, address = "POST" if body else "GET", str(url.with_query(None))
    request = AWSRequest(method, address, headers, body, params=list(url.query.items()))
    credentials = Credentials(keys.access_key_id, keys.secret_access_key, keys.session_token)
    SigV4Auth(credentials, service, region).add_auth(request)
    return {name.lower(): value for name, value in request.headers.items()}


@cache
def _session() -> Any:
    from botocore.session import Session

    return Session()
