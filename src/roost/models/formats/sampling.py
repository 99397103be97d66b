"""The settings that are written in the same way in every format."""

import re

from roost.protocol.base import JsonObject
from roost.protocol.config import Model

# Parameters that force a reply into a shape or end it early, as each provider and server names them.
_SHAPING = re.compile(
    r"(response|output)_format|json_schema|grammar|guided_.*|structured_outputs|stop(_sequences)?"
)
_HOLD_A_FORMAT = ("text", "output_config")


def with_settings(body: JsonObject, model: Model) -> JsonObject:
    """Adds `temperature`, `top_p` and `extra_body`. An object that both have is merged, one level deep."""
    if model.temperature is not None:
        body["temperature"] = model.temperature
    if model.top_p is not None:
        body["top_p"] = model.top_p
    for name, value in (model.extra_body or {}).items():
        if name == "parallel_tool_calls" and "tools" not in body:
            continue  # OpenAI refuses it in a request that has no tools
        own = body.get(name)
        body[name] = own | value if isinstance(own, dict) and isinstance(value, dict) else value
    return body


def for_free_text(extra_body: JsonObject) -> JsonObject:
    """`extra_body` for a request of Roost's own. The rest stays, since it may say where data can be sent."""
    kept = {name: value for name, value in extra_body.items() if not _SHAPING.fullmatch(name)}
    for name in _HOLD_A_FORMAT:
        if isinstance(holder := kept.pop(name, None), dict) and holder.keys() - {"format"}:
            kept[name] = {key: value for key, value in holder.items() if key != "format"}
    return kept
