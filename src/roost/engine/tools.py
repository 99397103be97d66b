"""A tool as the log records it."""

from roost.protocol.base import JsonObject, Wire, omitted
from roost.protocol.config import Action


class Tool(Wire):
    server: str  # the source's handle, such as "mcp:crm"
    tool: str  # the source's own name for it
    model_name: str  # unique in the session, and within every provider's rules for a name
    description: str
    parameters: JsonObject  # the JSON Schema that the model is shown
    original_schema: JsonObject | None = omitted()  # the source's own, where it had to be adapted
    policy: Action
    # What its server says about all of its tools. Only the first of them that the model is offered has it.
    instructions: str | None = omitted()

    @property
    def name(self) -> str:
        """The full name that people and clients see, such as "mcp__crm__find"."""
        return f"{self.server.replace(':', '__', 1)}__{self.tool}"

    @property
    def schema_to_check(self) -> JsonObject:
        """What arguments must fit."""
        return self.original_schema or self.parameters

    @property
    def from_app(self) -> bool:
        return self.server.startswith("client:")
