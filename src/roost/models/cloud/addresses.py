"""Which cloud a provider is at, and the URL of each request to it."""

import re
from functools import lru_cache
from urllib.parse import quote

from yarl import URL

from roost.models.call import Endpoint
from roost.models.failures import Fault
from roost.models.formats.adapter import Adapter
from roost.protocol.config import Format
from roost.protocol.provider_auth import Cloud, NewAwsAuth, ServerIdentityAuth

CLOUD_OF_AUTH: dict[str, Cloud] = {
    "aws_access_key": "bedrock",
    "azure_client_secret": "azure",
    "google_service_account": "vertex",
}
VERTEX_PATH = re.compile(r"/projects/[^/]+/locations/[^/]+")

# A VPC endpoint has a label before the service's name, and "vpce" after the region.
_BEDROCK = re.compile(
    r"(.+\.)?bedrock-(?P<api>runtime|mantle)(-fips)?\.(?P<region>[a-z0-9-]+)"
    r"\.(vpce\.)?(amazonaws\.(com|com\.cn|eu)|api\.aws)"
)
_HOSTS: dict[Cloud, re.Pattern[str]] = {
    "azure": re.compile(
        r".+\.((openai|cognitiveservices|services\.ai)\.azure|api\.cognitive\.microsoft)\.(com|us|cn)"
    ),
    "bedrock": _BEDROCK,
    "vertex": re.compile(r"([a-z0-9-]+-)?aiplatform([.-][a-z0-9.-]+)?\.googleapis\.com"),
}
_DEPLOYMENT = re.compile(r"/deployments/([^/]+)$")


def cloud_of(endpoint: Endpoint) -> Cloud | None:
    access = endpoint.access
    implied = CLOUD_OF_AUTH.get(access.auth.type) if access.auth else None
    return access.cloud or implied or cloud_at(endpoint.base_url)


@lru_cache(maxsize=1024)
def cloud_at(base_url: str) -> Cloud | None:
    url = URL(base_url)
    for cloud, hosts in _HOSTS.items():
        if hosts.fullmatch(url.host or ""):
            return cloud
    return "azure" if "api-version" in url.query else None


def aws_region(endpoint: Endpoint) -> str | None:
    auth = endpoint.access.auth
    if isinstance(auth, NewAwsAuth | ServerIdentityAuth) and auth.region:
        return auth.region
    return host["region"] if (host := _bedrock_host(endpoint)) else None


def is_mantle(endpoint: Endpoint) -> bool:
    """Bedrock's second service, which speaks the formats as their makers do."""
    return bool((host := _bedrock_host(endpoint)) and host["api"] == "mantle")


def names_model_in_path(endpoint: Endpoint, format: Format) -> bool:
    """True for the clouds' own APIs for Claude, whose bodies differ a little from Anthropic's."""
    if format != "anthropic":
        return False
    if (cloud := cloud_of(endpoint)) == "bedrock":
        path = URL(endpoint.base_url).raw_path.rstrip("/").removesuffix("/v1")
        return not (is_mantle(endpoint) or path.endswith("/anthropic"))
    return cloud == "vertex"


def lists_models(endpoint: Endpoint, format: Format) -> bool:
    """Azure's list is of the models that could be deployed, which are not the names that a call takes."""
    return cloud_of(endpoint) is None or (is_mantle(endpoint) and format != "anthropic")


def azure_deployment(endpoint: Endpoint) -> str | None:
    found = _DEPLOYMENT.search(_azure_base(URL(endpoint.base_url).path.rstrip("/")))
    return found[1] if found and cloud_of(endpoint) == "azure" else None


def url_of(endpoint: Endpoint, format: Format, adapter: Adapter, model: str | None) -> URL:
    """Where to call `model`, or without one, where to ask for the list."""
    base = URL(endpoint.base_url)
    if endpoint.access.query:
        base = URL(f"{base.with_query(None)}?{endpoint.access.query}")
    root = base.raw_path.rstrip("/")
    match cloud_of(endpoint):
        case "bedrock" if model and names_model_in_path(endpoint, format):
            return _at(base, f"{root}/model/{_segment(model, ':')}/invoke-with-response-stream")
        case "bedrock" if not root:
            root = "/anthropic" if format == "anthropic" else "/v1" if is_mantle(endpoint) else "/openai/v1"
        case "vertex" if model and format == "anthropic":
            return _at(base, f"{root}/publishers/anthropic/models/{_segment(model, ':@')}:streamRawPredict")
        case "vertex" if "/endpoints/" not in root:
            root += "/endpoints/openapi"
        case "azure" if model:
            root = _azure_root(_azure_base(root), base.query.get("api-version", ""), format, model)
    root = root.removesuffix(adapter.version_path) + adapter.version_path
    return _at(base, root + (adapter.call_path if model is not None else "/models"))


def _azure_base(path: str) -> str:
    """Azure's portal gives the whole URL of a call."""
    return re.sub(r"/(chat/completions|responses|v1/messages)$", "", path)


def _azure_root(root: str, version: str, format: Format, model: str) -> str:
    if format == "anthropic":
        return root or "/anthropic"
    root = root or "/openai"
    if format == "openai_responses":  # which takes the deployment as the body's model
        root = _DEPLOYMENT.sub("", root)
    if not root.endswith("/openai"):
        return root
    if not version[:1].isdigit():  # the API that has no dated versions
        return f"{root}/v1"
    return f"{root}/deployments/{_segment(model, '')}" if format == "openai_chat" else root


def _segment(model: str, safe: str) -> str:
    if not model.strip("."):  # a server would take it as a step up the path
        raise Fault("model_not_found", f'does not know the model "{model}". Check the agent\'s model name.')
    return quote(model, safe=safe)


def _at(base: URL, path: str) -> URL:
    return base.with_path(path, encoded=True, keep_query=True)


def _bedrock_host(endpoint: Endpoint) -> re.Match[str] | None:
    return _BEDROCK.fullmatch(URL(endpoint.base_url).host or "")
