"""Providers' published prices, from the data bundled with `genai-prices`. Importing this is slow."""

import re

from genai_prices import Usage, types
from genai_prices.data_snapshot import get_snapshot

from roost.protocol.base import now
from roost.protocol.messages import TokenUsage
from roost.protocol.usage import COST_PER_DOLLAR

# What may follow a model's name without making it another model: a date, "latest", Bedrock's revision.
_SNAPSHOT = re.compile(r"([-@](\d{4}-?\d\d-?\d\d|\d\d-\d\d|\d{4}|00\d|latest))?(-v\d)?(:\d)?")


def find(base_url: str, model: str) -> types.ModelInfo | None:
    """The address decides whose prices apply, since anyone can serve a model under a famous name."""
    try:
        _, found = get_snapshot().find_provider_model(model, None, None, base_url.lower())
    except LookupError:
        return None
    name = model.lower()
    # The library's own matching has the last word only where it did not go by a part of the name.
    is_listed = _is_snapshot_of(found.id.lower(), name) or _names_whole(found.match, name)
    prices = found.get_prices(now())
    return found if is_listed and prices.input_mtok is not None else None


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


def _names_whole(clause: types.MatchLogic, name: str) -> bool:
    match clause:
        case types.ClauseOr():
            return any(_names_whole(each, name) for each in clause.or_)
        case types.ClauseStartsWith(starts_with=part) | types.ClauseContains(contains=part):
            return clause.is_match(name) and _is_snapshot_of(part.lower(), name)
        case _:
            return clause.is_match(name)


def _is_snapshot_of(listed: str, name: str) -> bool:
    _, found, rest = name.partition(listed.rstrip("-"))
    return bool(found and _SNAPSHOT.fullmatch(rest))
