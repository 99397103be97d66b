"""Finds the counts and the cost in a stream. Compatible servers do not agree on where to put them."""

import math
from typing import Any

from roost.models.partial_reply import PartialReply
from roost.protocol.base import JsonObject
from roost.protocol.usage import COST_PER_DOLLAR

MOST_DOLLARS = 10_000  # for one call. A figure past it is in some other unit
_TICKS_PER_DOLLAR = 10**10


def read_chat_chunk(reply: PartialReply, chunk: JsonObject) -> None:
    usage = chunk.get("usage") or (chunk.get("x_groq") or {}).get("usage")
    for choice in chunk.get("choices") or ():
        usage = usage or choice.get("usage")  # Moonshot's
    if usage:
        read_openai_usage(reply, usage)
    elif (timings := chunk.get("timings")) and "predicted_n" in timings:  # llama.cpp's
        reply.count(
            input_tokens=timings.get("prompt_n"),
            cache_read_tokens=timings.get("cache_n"),
            output_tokens=timings["predicted_n"],
        )


def read_openai_usage(reply: PartialReply, usage: JsonObject | None) -> None:
    """Takes the names of either OpenAI format, since gateways that translate one to the other mix them."""
    if not usage:
        return
    read_cost(reply, usage)
    all_input = _first(usage, "prompt_tokens", "input_tokens") or 0
    output = _first(usage, "completion_tokens", "output_tokens") or 0
    if not (all_input or output or usage.get("total_tokens")):
        return  # some send zeros in every chunk but one, which need not be the last
    cache = _first(usage, "prompt_tokens_details", "input_tokens_details") or {}
    details = _first(usage, "completion_tokens_details", "output_tokens_details") or {}
    # The last two are DeepSeek's and Moonshot's.
    read = cache.get("cached_tokens") or _first(usage, "prompt_cache_hit_tokens", "cached_tokens") or 0
    written = cache.get("cache_write_tokens") or usage.get("cache_creation_input_tokens") or 0  # LiteLLM's
    # Gemini and xAI count reasoning in the total but not in the output.
    uncounted = max((usage.get("total_tokens") or 0) - all_input - output, 0) if all_input else 0
    reply.count(
        input_tokens=all_input - read - written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output + uncounted,
        reasoning_tokens=details.get("reasoning_tokens") or uncounted,
    )


def read_cost(reply: PartialReply, usage: JsonObject) -> None:
    match usage:
        case {"cost_in_usd_ticks": int(ticks)}:  # xAI
            dollars: Any = ticks / _TICKS_PER_DOLLAR
        case {"cost": {"total_cost": total}}:  # Perplexity
            dollars = total
        # With the customer's own key, OpenRouter's `cost` is only its fee.
        case {
            "is_byok": True,
            "cost": int() | float() as fee,
            "cost_details": {"upstream_inference_cost": int() | float() as upstream},
        }:
            dollars = fee + upstream
        case {"is_byok": True}:
            return
        case _:  # OpenRouter and LiteLLM
            dollars = usage.get("cost")
    if type(dollars) in (int, float) and math.isfinite(dollars) and 0 <= dollars <= MOST_DOLLARS:
        reply.cost = round(dollars * COST_PER_DOLLAR)


def _first(usage: JsonObject, *names: str) -> Any:
    return next((usage[name] for name in names if usage.get(name)), None)
