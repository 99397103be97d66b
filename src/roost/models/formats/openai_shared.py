"""What OpenAI's two formats have in common."""

import re

from roost.engine.turns import Result
from roost.models.images import EncodedImage, ImageEncoder

MAX_CACHE_KEY_CHARS = 64

# Claude, as OpenRouter and other gateways name it. It caches only what a request asks it to.
ROUTED_CLAUDE = re.compile(r"(^|[/~])anthropic/claude")


def headers(api_key: str) -> dict[str, str]:
    return {"authorization": f"Bearer {api_key}"} if api_key else {}


def result_parts(result: Result, images: ImageEncoder) -> list[str | EncodedImage]:
    """Neither format has a field that marks a result as an error, so its text has to."""
    parts = images.encode(result.parts)
    if not result.is_error:
        return parts
    return [f"Error: {parts[0]}", *parts[1:]] if isinstance(parts[0], str) else ["Error:", *parts]
