"""Turns a request in one of the formats into the one that its provider takes."""

import orjson

from roost.models.call import Endpoint
from roost.models.cloud import addresses

_BETA = "anthropic-beta"
# Each cloud has its own name for this version of the API. Later versions have one name everywhere.
_VERSIONS: dict[tuple[str | None, str], str] = {
    ("bedrock", "2023-06-01"): "bedrock-2023-05-31",
    ("vertex", "2023-06-01"): "vertex-2023-10-16",
}


def headers_for(endpoint: Endpoint, usual: dict[str, str]) -> dict[str, str]:
    """The format's headers, with the key where this cloud reads it, and then the provider's own."""
    headers, key = dict(usual), endpoint.api_key.strip()
    match addresses.cloud_of(endpoint) if key else None:
        case "azure":
            headers.pop("authorization", None)
            headers["api-key"] = key
        case "bedrock" | "vertex":
            headers.pop("x-api-key", None)
            headers["authorization"] = f"Bearer {key}"
    for name, value in endpoint.access.headers:
        # Betas add up. The request's body may depend on those that the format asked for.
        is_list = name == _BETA and name in headers
        headers[name] = ",".join(_items(f"{headers[name]},{value}")) if is_list else value
    return headers


def for_model_in_path(
    endpoint: Endpoint, headers: dict[str, str], body: bytes
) -> tuple[dict[str, str], bytes]:
    """A Messages request as Bedrock or Vertex AI takes it. Its cost grows with the body: use a thread."""
    headers, fields = dict(headers), orjson.loads(body)
    del fields["model"]
    cloud, version = addresses.cloud_of(endpoint), headers["anthropic-version"]
    fields["anthropic_version"] = _VERSIONS.get((cloud, version), version)
    if cloud == "bedrock":
        del fields["stream"]
        if betas := _items(headers.pop(_BETA, "")):
            fields["anthropic_beta"] = betas
    return headers, orjson.dumps(fields)


def _items(header: str) -> list[str]:
    return list(dict.fromkeys(filter(None, map(str.strip, header.split(",")))))
