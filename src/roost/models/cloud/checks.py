"""Refuses a provider whose address, credentials and headers do not go together."""

from importlib.util import find_spec

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from yarl import URL

from roost.models.call import Endpoint
from roost.models.cloud import addresses
from roost.protocol.errors import InvalidRequest
from roost.protocol.provider_auth import Cloud, NewGoogleAuth, ServerIdentityAuth
from roost.settings import Settings

_LIBRARIES: dict[Cloud, tuple[str, str]] = {
    "azure": ("azure", "azure.identity"),
    "bedrock": ("aws", "botocore"),
    "vertex": ("google", "google.auth"),
}


def check(endpoint: Endpoint, settings: Settings) -> None:
    """For a provider that is being saved or tried. Nothing is sent."""
    try:
        url = URL(endpoint.base_url)
    except ValueError:
        raise InvalidRequest("base_url: The URL's host or port is not valid.") from None
    auth, cloud = endpoint.access.auth, addresses.cloud_of(endpoint)
    implied = addresses.CLOUD_OF_AUTH.get(auth.type) if auth else None
    for other in (implied, addresses.cloud_at(str(url.with_query(None)))):
        if other not in (None, cloud):
            field = "cloud" if endpoint.access.cloud else "auth"
            raise InvalidRequest(f'{field}: is for "{cloud}", but the rest of the provider is for "{other}"')
    if cloud == "vertex" and not addresses.VERTEX_PATH.search(url.path):
        raise InvalidRequest("base_url: for Vertex AI, must end in /v1/projects/PROJECT/locations/LOCATION")
    if auth is None:
        return
    if cloud is None:
        raise InvalidRequest("cloud: is required, because base_url does not tell whose identity to use")
    if problem := why_unusable(endpoint, cloud, settings):
        raise InvalidRequest(f"auth: {problem}")
    if cloud == "bedrock" and not addresses.aws_region(endpoint):
        raise InvalidRequest("auth.region: is required, because the host of base_url does not name one")
    if cloud != "bedrock" and isinstance(auth, ServerIdentityAuth) and auth.region:
        raise InvalidRequest("auth.region: is only for Bedrock")
    for name, _ in endpoint.access.headers:
        if name in ("authorization", "x-amz-date", "x-amz-security-token"):
            raise InvalidRequest(f'headers: must not hold "{name}", which is made from auth')
    if isinstance(auth, NewGoogleAuth) and not _is_rsa_key(auth.service_account.private_key):
        raise InvalidRequest("auth.service_account.private_key: must be an RSA private key in PEM form")


def why_unusable(endpoint: Endpoint, cloud: Cloud, settings: Settings) -> str | None:
    """What this server lacks for a provider's credentials. That can change after the provider is saved."""
    if isinstance(endpoint.access.auth, ServerIdentityAuth):
        # Whoever receives the server's token can act as the server, so the operator names each receiver.
        address = _address(endpoint.base_url)
        if address not in map(_address, settings.server_identity_urls):
            return f"may use the server's identity only if ROOST_SERVER_IDENTITY_URLS lists {address}"
    extra, module = _LIBRARIES[cloud]
    if not (find_spec(module.partition(".")[0]) and find_spec(module)):
        return f'needs Roost\'s "{extra}" extra, which is not installed on this server'
    return None


def _address(url: str) -> str:
    return str(URL(url).with_query(None)).rstrip("/")


def _is_rsa_key(pem: str) -> bool:
    try:
        # Checking the primes is slow. That is done on a thread, when the key is used.
        key = load_pem_private_key(pem.encode(), None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        return False
    return isinstance(key, RSAPrivateKey)
