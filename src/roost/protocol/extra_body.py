"""What a model's `extra_body` may hold: any parameter of the provider's, but those that Roost must set."""

import json
from typing import Annotated

from pydantic import AfterValidator

from roost.protocol.base import JsonObject, PortableObject

MAX_BYTES = 16 * 1024


def _reason(why: str, paths: str) -> dict[str, str]:
    return dict.fromkeys(paths.split(), why)


_OWN = "Roost sets it"
_HISTORY = "Roost keeps the conversation and decides what the model is sent"
_TOOLS = "tools come from the agent's grants, and the model must be free to stop calling them"
_IN_EVERY_FORMAT = {
    **_reason(_OWN, "stream"),
    **_reason(_TOOLS, "tools tool_choice"),
    **_reason("use model.max_tokens", "max_tokens max_completion_tokens max_output_tokens n_predict"),
    **{name: f"use model.{name}" for name in ("model", "temperature", "top_p")},
}
_RESERVED = {
    "anthropic": {
        **_reason(_OWN, "cache_control anthropic_version"),
        **_reason(_HISTORY, "messages context_management compaction thread"),
        **_reason(_TOOLS, "mcp_servers"),
        "system": "use system_prompt",
        "thinking": "use model.thinking",
        "output_config.effort": "use model.effort",
    },
    "openai_responses": {
        **_reason(_OWN, "background include prompt_cache_key"),
        **_reason(
            _HISTORY, "input store previous_response_id conversation prompt truncation context_management"
        ),
        "instructions": "use system_prompt",
        "reasoning.effort": "use model.reasoning_effort",
    },
    "openai_chat": {
        **_reason(_OWN, "stream_options prompt_cache_key"),
        **_reason(_HISTORY, "messages"),
        **_reason(_TOOLS, "functions function_call"),
        "n": "Roost reads one reply",
        "reasoning_effort": "use model.reasoning_effort",
    },
}


def _checked_for(format: str) -> AfterValidator:
    def check(extra: JsonObject) -> JsonObject:
        for path, why in (_IN_EVERY_FORMAT | _RESERVED[format]).items():
            name, _, inner = path.partition(".")
            if name not in extra:
                continue
            if inner and not isinstance(extra[name], dict):
                raise ValueError(f'"{name}" must be an object')
            if not inner or inner in extra[name]:
                raise ValueError(f'must not have "{path}": {why}')
        try:
            size = len(json.dumps(extra, allow_nan=False, ensure_ascii=False, separators=(",", ":")).encode())
        except (TypeError, ValueError):
            raise ValueError("must hold only what JSON can") from None
        if size > MAX_BYTES:
            raise ValueError(f"must be at most {MAX_BYTES} bytes of JSON")
        return extra

    return AfterValidator(check)


AnthropicExtraBody = Annotated[PortableObject, _checked_for("anthropic")]
ResponsesExtraBody = Annotated[PortableObject, _checked_for("openai_responses")]
ChatExtraBody = Annotated[PortableObject, _checked_for("openai_chat")]
