"""The model that --model-url or a hosted provider's key names."""

import asyncio
import os
from dataclasses import dataclass
from urllib.parse import urlsplit

from pydantic import ValidationError

from roost.cli.flags import reason
from roost.cli.messages import BadSetting, CommandError
from roost.models.call import Endpoint, ModelError
from roost.models.client import Models
from roost.models.defaults import ASSUMED_WINDOW
from roost.models.list_models import USUAL_CLAUDE, USUAL_GPT
from roost.protocol.config import Format
from roost.protocol.providers import NewProvider
from roost.settings import Settings

LIST_TIMEOUT_SECS = 5
NO_KEY = "none"  # a provider must have a key, and a server that needs none ignores it
# Less than the default models hold, so that it also fits their smaller siblings.
HOSTED_WINDOW = 200_000
_CALL_PATHS: dict[Format, tuple[str, ...]] = {
    "anthropic": ("/messages", "/v1"),
    "openai_responses": ("/responses",),
    "openai_chat": ("/chat/completions",),
}


@dataclass(frozen=True, slots=True)
class _Hosted:
    name: str
    variable: str
    base_url: str
    formats: tuple[Format, ...]
    model: str


_HOSTED = (
    _Hosted("Anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com", ("anthropic",), USUAL_CLAUDE),
    _Hosted(
        "OpenAI",
        "OPENAI_API_KEY",
        "https://api.openai.com/v1",
        ("openai_responses", "openai_chat"),
        USUAL_GPT,
    ),
)


@dataclass(frozen=True, slots=True)
class ProviderModel:
    provider: NewProvider
    default_model: str | None  # None: the server is asked
    default_window: int

    @property
    def record_key(self) -> str:
        """The key under which the starter's record stores this provider."""
        return f"{self.provider.format} {self.provider.base_url}"


def own_server(settings: Settings) -> ProviderModel | None:
    """A hosted provider's key is never used here, whatever the URL."""
    if not settings.model_url:
        return None
    model_format = settings.model_format or "openai_chat"
    url = settings.model_url.strip().rstrip("/")
    # People paste the URL of the call itself as often as its base.
    for path in _CALL_PATHS[model_format]:
        url = url.removesuffix(path)
    key = settings.model_api_key.get_secret_value().strip() if settings.model_api_key else ""
    provider = _provider(model_format, urlsplit(url).netloc, url, key or NO_KEY, "ROOST_MODEL_API_KEY")
    return ProviderModel(provider, None, ASSUMED_WINDOW)


def hosted(settings: Settings) -> ProviderModel | None:
    for each in _HOSTED:
        key = os.environ.get(each.variable, "").strip()
        model_format = settings.model_format or each.formats[0]
        if key and model_format in each.formats:
            provider = _provider(model_format, each.name, each.base_url, key, each.variable)
            return ProviderModel(provider, each.model, HOSTED_WINDOW)
    return None


async def ask_for_model(
    models: Models, provider: NewProvider, given: str | None, earlier: str | None
) -> tuple[str, int | None]:
    """Asks the server for its model, unless one is `given`, and for that model's window.

    `earlier`, the one used at this URL before, is kept if the server still lists it or is down.
    """
    url = provider.base_url
    try:
        async with asyncio.timeout(LIST_TIMEOUT_SECS):
            endpoint = Endpoint(provider.display_name, url, provider.secret or NO_KEY)
            listed = await models.describe_models(provider.format, endpoint)
    except (ModelError, TimeoutError) as error:
        if name := given or earlier:
            return name, None
        cause = str(error) or f"It did not answer within {LIST_TIMEOUT_SECS} seconds."
        raise CommandError(
            f"Could not ask {url} for its model. {cause} "
            "Check --model-url (it often ends in /v1) and ROOST_MODEL_API_KEY, or give --model."
        ) from None
    windows = {each.name: each.context_window for each in listed}
    name = given or _choose(url, list(windows), earlier)
    return name, windows.get(name)


def _choose(url: str, names: list[str], earlier: str | None) -> str:
    if len(names) == 1:
        return names[0]
    if earlier and (earlier in names or not names):
        return earlier
    listed = f"these models: {', '.join(names[:20])}" if names else "no model"
    raise BadSetting(f"Name a model with --model. {url} lists {listed}")


def _provider(model_format: Format, name: str, url: str, key: str, key_source: str) -> NewProvider:
    try:
        return NewProvider(format=model_format, display_name=name, base_url=url, api_key=key)
    except ValidationError as error:
        source = key_source if error.errors()[0]["loc"] == ("api_key",) else "--model-url"
        raise BadSetting(f"{source}: {reason(error)}") from None
