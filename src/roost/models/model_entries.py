"""Reads the entries of a provider's list of models. Beyond `id`, each server has fields of its own."""

from dataclasses import dataclass
from typing import Any, get_args

from roost.models.strict_json import fix_surrogates
from roost.protocol.config import Effort
from roost.protocol.providers import ModelCapabilities, ThinkingType

_WINDOW_FIELDS = (
    ("max_input_tokens",),  # Anthropic
    ("max_model_len",),  # vLLM
    ("top_provider", "context_length"),  # OpenRouter, where it can be far less than the model's own
    ("context_length",),  # OpenRouter and Together
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
    ("meta", "n_ctx"),  # llama.cpp, whose `n_ctx_train` is not what the server was started with
)


@dataclass(frozen=True, slots=True)
class ModelEntry:
    name: str
    display_name: str
    created: int
    context_window: int | None
    output_limit: int | None
    takes_images: bool | None
    capabilities: ModelCapabilities | None


def read(entry: Any) -> ModelEntry:
    name, shown = fix_surrogates(entry["id"]), entry.get("display_name")
    takes_images = _flag(
        _at(entry, "capabilities", "image_input", "supported"),  # Anthropic
        _at(entry, "capabilities", "vision"),  # Mistral
    )
    if isinstance(inputs := _at(entry, "architecture", "input_modalities"), list):
        takes_images = "image" in inputs
    return ModelEntry(
        name=name,
        display_name=fix_surrogates(shown) if shown and isinstance(shown, str) else name,
        created=_count(entry.get("created")) or 0,
        context_window=_count(*(_at(entry, *path) for path in _WINDOW_FIELDS)),
        output_limit=_count(
            entry.get("max_tokens"),
            entry.get("max_completion_tokens"),
            _at(entry, "top_provider", "max_completion_tokens"),
        ),
        takes_images=takes_images,
        capabilities=_capabilities(entry),
    )


def _capabilities(entry: Any) -> ModelCapabilities | None:
    listed = entry.get("capabilities")
    found: dict[str, Any] = {
        "tools": _flag(_at(listed, "function_calling")),  # Mistral
        "thinking": _supported(_at(listed, "thinking", "types"), get_args(ThinkingType)),  # Anthropic
        "efforts": _supported(_at(listed, "effort"), get_args(Effort)),
    }
    if isinstance(parameters := entry.get("supported_parameters"), list) and parameters:  # OpenRouter
        found |= {name: name in parameters for name in ("tools", "temperature", "top_p")}
        if "reasoning" not in parameters and "reasoning_effort" not in parameters:
            found["efforts"] = []
    if isinstance(efforts := _at(entry, "reasoning", "supported_efforts"), list):
        found["efforts"] = [each for each in get_args(Effort) if each in efforts]
    return ModelCapabilities(**found) if any(value is not None for value in found.values()) else None


def _supported(listed: Any, names: tuple[str, ...]) -> list[str] | None:
    if not isinstance(listed, dict):
        return None
    return [name for name in names if _at(listed, name, "supported") is True]


def _flag(*candidates: Any) -> bool | None:
    return next((each for each in candidates if isinstance(each, bool)), None)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _count(*candidates: Any) -> int | None:
    return next((each for each in candidates if type(each) is int and 0 < each < 2**32), None)
