"""An MCP server, as the broker sees one. It notes every call, and ends each only when told."""

import asyncio
from dataclasses import dataclass
from uuid import UUID

from roost.protocol.forms import Form
from roost.tools.failure import Failure
from roost.tools.source import Catalog, Offer, Output, Pause, Source

POLICIES = {"free": "allow", "gated": "require_approval", "refund": "require_approval", "forbidden": "deny"}
ASKING = ("gated", "refund")
MOST_YEN = 10_000
CONDITION = f"args.yen > {MOST_YEN}"  # of a refund
SCHEMA = b'{"type":"object","properties":{"what":{"type":"string"},"yen":{}},"required":["what"]}'
MISFIT = {"what": 1}
QUESTION = Form.model_validate(
    {"questions": [{"id": "sure", "prompt": "Sure?", "required": True, "widget": {"type": "confirm"}}]}
)
ENDINGS = ("result", "error", "nothing", "huge", "secret", "failure", "exception", "pause", "ask")


class Planted(Exception):
    """A bug in a source, which Roost is expected to log."""


@dataclass(eq=False)
class Execution:
    name: str  # its result holds it
    session_id: UUID
    call_id: str
    tool: str
    arguments: dict
    resumed: bool
    ending: asyncio.Future
    ended: str | None = None


class Tools(Source):
    kind = "mcp"

    def __init__(self, names):
        self.executions = []
        self.listing = "usual"
        self._names = names

    @property
    def waiting(self):
        return [each for each in self.executions if not each.ending.done()]

    def grants(self, config):
        return config.mcp

    def check(self, grant):
        pass

    async def list(self, scope, grant):
        if self.listing == "down":
            raise Failure("The server is down.")
        names = [*POLICIES, "newcomer"] if self.listing == "longer" else POLICIES
        return Catalog(tuple(Offer(name, "A tool.", SCHEMA) for name in names))

    async def call(self, scope, grant, tool, arguments):
        ending = asyncio.get_running_loop().create_future()
        name, resumed = self._names("output"), scope.resumed is not None
        execution = Execution(name, scope.session_id, scope.call_id, tool.tool, arguments, resumed, ending)
        self.executions.append(execution)
        try:
            while await execution.ending == "ask":
                await scope.ask(QUESTION)
                execution.ending = asyncio.get_running_loop().create_future()
        except asyncio.CancelledError:
            execution.ended = "cancelled"
            raise
        execution.ended = execution.ending.result()
        match execution.ended:
            case "result" | "error":
                return Output([name], is_error=execution.ended == "error")
            case "nothing":
                return Output([" "])
            case "huge":
                return Output([name + " lorem \0 \ud800 日本語" * 1000])
            case "secret":
                return Output([f"{name} {await scope.keyring.for_mcp(grant.url).headers()}"])
            case "pause":
                return Pause(QUESTION, {"asked": name})
            case "failure":
                raise Failure(f"{name} failed.")
            case _:
                raise Planted
