"""What a model was sent."""

from pydantic import Field

from roost.protocol.base import JsonObject, Wire
from roost.protocol.config import Format


class ModelRequest(Wire):
    format: Format
    body: JsonObject = Field(description="In the provider's own format")
