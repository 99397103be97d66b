"""The model and the MCP server of the chaos run."""

import asyncio
import itertools
import random
import re
from contextlib import ExitStack, contextmanager

from roost.testing import Call, Gate, ScriptedModel, Text
from support.mcp_server import McpServer

MESSAGE = re.compile(r"s\d+-m\d+")
PLANS = ((), ("look",), ("pay",), ("look", "pay"), ("pay", "look", "pay"))


@contextmanager
def model(ledger, seed):
    servings = itertools.count()

    def respond(request):
        scripted.requests.clear()  # each holds a whole conversation
        said = [m for kind, text, *_ in request.transcript if kind == "user" for m in MESSAGE.findall(text)]
        ledger.story_of(said[0]).shown_to_model = said
        rng = random.Random(f"{seed} {said[-1]}")
        plan = rng.choice(PLANS) if request.transcript[-1][0] == "user" else ()
        # A reply that is asked for again makes new calls, so one key twice is always Roost's doing.
        calls = [Call(f"mcp__shop__{tool}", {"key": f"{said[-1]}-c{next(servings)}"}) for tool in plan]
        streaming = ExitStack()
        streaming.enter_context(ledger.during("reply"))
        streaming.callback((pause := Gate()).open)
        asyncio.get_running_loop().call_later(rng.uniform(0.01, 0.2), streaming.close)
        return [Text("Working ", pause, "on it."), *calls]

    with ScriptedModel(respond=respond) as scripted:
        yield scripted
        ledger.surprises += [f"The model refused a request: {why}" for why in scripted.refusals]
        scripted.refusals.clear()


@contextmanager
def shop(ledger, seed):
    """`look` is to be free, and `pay` to need approval."""

    async def execute(key):
        ledger.story_of(key).executed.append(key)
        with ledger.during("tool"):
            await asyncio.sleep(random.Random(f"{seed} {key}").uniform(0.01, 0.2))
        return f"Did {key}."

    with McpServer() as server:

        @server.sdk.tool()
        async def look(key: str) -> str:
            return await execute(key)

        @server.sdk.tool()
        async def pay(key: str) -> str:
            if key not in ledger.allowed:
                ledger.unapproved.append(key)
            return await execute(key)

        yield server
