"""Usage in the Chat Completions format, as each kind of compatible server reports it."""

from roost.protocol.base import JsonObject
from roost.testing.script import Usage

_BYOK_FEE = 0.05  # the share of a scripted cost that is given as OpenRouter's own


def usage_object(usage: Usage) -> JsonObject | None:
    prompt, cost = usage.input + usage.cache_read + usage.cache_write, usage.cost or 0
    plain = {
        "prompt_tokens": prompt,
        "completion_tokens": usage.output,
        "total_tokens": prompt + usage.output,
    }
    detailed = plain | {
        "prompt_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": usage.cache_write},
        "completion_tokens_details": {"reasoning_tokens": usage.thinking},
    }
    without_thinking = {"completion_tokens": usage.output - usage.thinking}
    match usage.style:
        case "none":
            return None
        case "deepseek":
            missed = prompt - usage.cache_read
            return plain | {"prompt_cache_hit_tokens": usage.cache_read, "prompt_cache_miss_tokens": missed}
        case "moonshot":
            return plain | {"cached_tokens": usage.cache_read}
        case "gemini":
            return plain | without_thinking | {"prompt_tokens_details": {"cached_tokens": usage.cache_read}}
        case "xai":
            return detailed | without_thinking | {"cost_in_usd_ticks": round(cost * 10**10)}
        case "perplexity":
            return plain | {"cost": {"total_cost": cost}}
        case "openrouter_byok":
            upstream = {"upstream_inference_cost": cost * (1 - _BYOK_FEE)}
            return detailed | {"is_byok": True, "cost": cost * _BYOK_FEE, "cost_details": upstream}
        case _:
            return detailed | usage.cost_field


def closing_chunks(last: JsonObject, usage: Usage) -> list[JsonObject]:
    """`last` has the finish reason, and a `usage` of null if the request asked for usage."""
    counts = usage_object(usage)
    match usage.style:
        case "groq":
            return [last | {"x_groq": {"usage": counts}}]
        case "moonshot":
            return [last | {"choices": [last["choices"][0] | {"usage": counts}]}]
        case "llama.cpp":
            fresh = usage.input + usage.cache_write
            return [
                last
                | {"timings": {"cache_n": usage.cache_read, "prompt_n": fresh, "predicted_n": usage.output}}
            ]
        case "deepseek" | "gemini" | "perplexity":
            return [last | {"usage": counts}]
        case _:
            return [last, last | {"choices": [], "usage": counts}] if counts and "usage" in last else [last]
