"""Reads the entries of a provider's list of models. Beyond `id`, each server has fields of its own."""

from dataclasses import dataclass
from typing import Any

from roost.models.strict_json import mend

# Anthropic's, vLLM's, OpenRouter's and Groq's.
_WINDOW_FIELDS = ("max_input_tokens", "max_model_len", "context_length", "context_window")


@dataclass(frozen=True, slots=True)
class Listed:
    name: str
    display_name: str
    created: int
    context_window: int | None
    output_limit: int | None
    takes_images: bool | None


def read(entry: Any) -> Listed:
    name, shown = mend(entry["id"]), entry.get("display_name")
    takes_images = _at(entry, "capabilities", "image_input", "supported")
    return Listed(
        name=name,
        display_name=mend(shown) if shown and isinstance(shown, str) else name,
        created=_count(entry.get("created")) or 0,
        context_window=_count(*map(entry.get, _WINDOW_FIELDS)),
        output_limit=_count(
            entry.get("max_tokens"),
            entry.get("max_completion_tokens"),
            _at(entry, "top_provider", "max_completion_tokens"),
        ),
        takes_images=takes_images if isinstance(takes_images, bool) else None,
    )


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(*candidates: Any) -> int | None:
    return next((each for each in candidates if type(each) is int and 0 < each < 2**32), None)
