"""The connection test: asks a provider for its models, and says what it offers or what is wrong."""

import asyncio
import re

from yarl import URL

from roost.models.call import Endpoint, ModelError, TlsError
from roost.models.client import Models
from roost.models.defaults import default_max_tokens
from roost.models.model_entries import ModelEntry
from roost.protocol.config import Format
from roost.protocol.events import FailureCode
from roost.protocol.providers import OfferedModel, ProblemCode, ProviderProblem, ProviderSurvey
from roost.security.guard import Guard, Refused
from roost.usage import published_prices

TIMEOUT_SECS = 15
USUAL_CLAUDE = "claude-sonnet-5-6"
USUAL_GPT = "gpt-6.2-sol"
# OpenAI's list gives no output limit, and its GPT-4o models refuse more than 16,384.
ASSUMED_OUTPUT_LIMIT = 16_000

# The OpenAI format lists every kind of model, and only the name tells them apart.
_NOT_FOR_CHAT = re.compile(
    r"embed|rerank|whisper|moderation|transcribe|realtime|dall-e|\b(tts|audio|image|sora)\b"
    r"|^(davinci|babbage)-",
    re.IGNORECASE,
)
_PROBLEMS: dict[FailureCode, ProblemCode] = {
    "provider_auth": "key_refused",
    "provider_quota": "no_credit",
    "provider_rate_limited": "unavailable",
    "provider_unavailable": "unavailable",
    "provider_unreachable": "unreachable",
}


async def list_models(models: Models, guard: Guard, format: Format, endpoint: Endpoint) -> ProviderSurvey:
    try:
        async with asyncio.timeout(TIMEOUT_SECS):
            guard.check_url(endpoint.base_url)
            url = URL(endpoint.base_url)
            await guard.route(url.raw_host or "", url.port or 0, secure=url.scheme == "https")
            listed = await models.describe_models(format, endpoint)
    except Refused as refused:
        return _failed(
            "needs_allowing" if refused.to_allow else "bad_address", str(refused), refused.to_allow
        )
    except TimeoutError:
        return _failed("unreachable", f"It did not answer within {TIMEOUT_SECS} seconds.")
    except OSError:
        return _failed("no_such_host", "The host of the base URL was not found.")
    except ValueError:
        return _failed("bad_address", "The URL's host or port is not valid.")
    except TlsError as error:
        return _failed("tls", str(error))
    except ModelError as error:
        return _failed(_PROBLEMS.get(error.code, "no_list"), str(error))
    return ProviderSurvey(problem=None, models=await asyncio.to_thread(offers, endpoint.base_url, listed))


def _failed(code: ProblemCode, message: str, to_allow: str | None = None) -> ProviderSurvey:
    return ProviderSurvey(
        problem=ProviderProblem(code=code, message=message, allow_private=to_allow), models=[]
    )


def offers(base_url: str, listed: list[ModelEntry]) -> list[OfferedModel]:
    usable = [each for each in listed if not _NOT_FOR_CHAT.search(each.name)]
    usable.sort(key=lambda each: (each.name not in (USUAL_CLAUDE, USUAL_GPT), -each.created))
    return [_offer(base_url, each) for each in usable]


def _offer(base_url: str, listed: ModelEntry) -> OfferedModel:
    window = listed.context_window or published_prices.context_window(base_url, listed.name)
    return OfferedModel(
        model=listed.name,
        display_name=listed.display_name,
        context_window=window,
        max_tokens=window and default_max_tokens(window, listed.output_limit or ASSUMED_OUTPUT_LIMIT),
        image_input="unsupported" if listed.takes_images is False else "supported",
        capabilities=listed.capabilities,
    )
