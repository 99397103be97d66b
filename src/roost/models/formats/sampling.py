"""The settings that are written in the same way in every format."""

from roost.protocol.base import JsonObject
from roost.protocol.config import Model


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
