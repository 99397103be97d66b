"""What OpenAI's two formats have in common."""

from roost.engine.turns import Result
from roost.models.draft import Draft
from roost.models.images import Album, Picture
from roost.protocol.base import JsonObject

MAX_CACHE_KEY_CHARS = 64


def headers(api_key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {api_key}"} if api_key else {}


def result_parts(result: Result, album: Album) -> list[str | Picture]:
    """Neither format has a field that marks a result as an error, so its text has to."""
    parts = album.show(result.parts)
    if not result.is_error:
        return parts
    return [f"Error: {parts[0]}", *parts[1:]] if isinstance(parts[0], str) else ["Error:", *parts]


def count(draft: Draft, usage: JsonObject | None, input_name: str, output_name: str) -> None:
    if not usage:
        return
    cache = usage.get(f"{input_name}_details") or {}
    read = cache.get("cached_tokens") or usage.get("prompt_cache_hit_tokens") or 0  # the latter is DeepSeek's
    written = cache.get("cache_write_tokens") or 0
    all_input, output = usage.get(input_name) or 0, usage.get(output_name) or 0
    # Gemini and xAI count reasoning in the total but not in the output.
    uncounted = max((usage.get("total_tokens") or 0) - all_input - output, 0)
    draft.count(
        input_tokens=all_input - read - written,
        cache_read_tokens=read,
        cache_write_tokens=written,
        output_tokens=output + uncounted,
        reasoning_tokens=(usage.get(f"{output_name}_details") or {}).get("reasoning_tokens") or uncounted,
    )
