"""Default limits for a model whose own are not given."""

from pydantic import TypeAdapter

from roost.protocol.config import Format, Model, NewModel

ASSUMED_WINDOW = 32_768
MAX_REPLY_TOKENS = 32_000

_MODEL: TypeAdapter[Model] = TypeAdapter(Model)


def default_max_tokens(window: int, output_limit: int = MAX_REPLY_TOKENS) -> int:
    """A `max_tokens` that leaves most of the window to the conversation."""
    return max(1, min(window // 4, output_limit, MAX_REPLY_TOKENS))


def model_of(model_format: Format, name: str, window: int, **more: object) -> Model:
    limits = {"context_window": window, "max_tokens": default_max_tokens(window)}
    return _MODEL.validate_python({"format": model_format, "model": name, **limits, **more})


def with_window(model: NewModel, window: int) -> Model:
    return _MODEL.validate_python({**dict(model), "context_window": window})
