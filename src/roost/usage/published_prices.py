"""Providers' published prices, from the data bundled with `genai-prices`."""

import re
from urllib.parse import urlsplit

from genai_prices import Usage, calc_price, types

from roost.protocol.base import now
from roost.protocol.messages import TokenUsage
from roost.protocol.usage import COST_PER_DOLLAR

# What may end a model's name without making it another model: a date, "latest", Bedrock's revision.
_SNAPSHOT = re.compile(r"([-@](\d{4}-?\d\d-?\d\d|\d\d-\d\d|\d{4}|00\d|latest))?(-v\d)?(:\d)?$")
_MAKERS = {
    "claude-": "https://api.anthropic.com",
    r"gpt-\d|o\d": "https://api.openai.com",
    "gemini-": "https://generativelanguage.googleapis.com",
}


def find(base_url: str, model: str) -> types.ModelInfo | None:
    """The address decides whose prices apply, since anyone can serve a model under a famous name.

    The first call loads the price data, so call it on a thread.
    """
    url = base_url.lower()
    model = model.removeprefix("models/")  # as Google's own list of models has it
    try:
        priced = calc_price(Usage(), model, provider_api_url=url)  # the library's only public look-up
    except LookupError:
        return None
    if _is_under_another_domain(priced.provider, url):
        return None
    # The library also matches by a part of the name, which would price an unknown model as a known one.
    # That is right only for fine-tuned models, which share a price whatever their owners call them.
    found, name = priced.model, model.lower()
    is_listed = name.startswith("ft:") or _covers(found.id, name) or _matches_whole(found.match, name)
    return found if is_listed and found.get_prices(now()).input_mtok is not None else None


def context_window(base_url: str, model: str) -> int | None:
    """A model with no open weights has its maker's window at any gateway. Others depend on their host."""
    name = model.rpartition("/")[2]
    maker = next((url for start, url in _MAKERS.items() if re.match(start, name)), None)
    found = find(base_url, model) or (find(maker, name) if maker else None)
    return found.context_window if found else None


def cost(model: types.ModelInfo, tokens: TokenUsage) -> int:
    # The library's input count includes the cached tokens, and selects the tier for a long prompt.
    usage = Usage(
        input_tokens=tokens.input_tokens + tokens.cache_read_tokens + tokens.cache_write_tokens,
        cache_read_tokens=tokens.cache_read_tokens,
        cache_write_tokens=tokens.cache_write_tokens,
        output_tokens=tokens.output_tokens,
        output_reasoning_tokens=min(tokens.reasoning_tokens, tokens.output_tokens),
    )
    return round(model.get_prices(now()).calc_price(usage)["total_price"] * COST_PER_DOLLAR)


def _is_under_another_domain(provider: types.Provider, url: str) -> bool:
    """The library's patterns also match a host that only begins with the provider's."""
    origin = f"https://{urlsplit(url).hostname}"
    matched = re.match(provider.api_pattern, origin)
    if matched is None:  # the pattern needs a path too
        return False
    rest = origin[matched.end() :]
    return "." in rest if matched[0].endswith(".") else bool(rest)  # some leave the top-level domain open


def _matches_whole(clause: types.MatchLogic, name: str) -> bool:
    match clause:
        case types.ClauseOr():
            return any(_matches_whole(each, name) for each in clause.or_)
        case types.ClauseAnd():
            return all(_matches_whole(each, name) for each in clause.and_)
        case types.ClauseStartsWith(starts_with=part) | types.ClauseContains(contains=part):
            return clause.is_match(name) and _covers(part, name)
        case _:
            return clause.is_match(name)


def _covers(part: str, name: str) -> bool:
    """True if `part` is in `name`, and nothing but the mark of a snapshot follows it."""
    before, found, _ = name.partition(part.lower())
    return bool(found) and len(before + found) >= len(_SNAPSHOT.sub("", name))
