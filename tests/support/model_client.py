"""Drives `Models` directly, for the details of a wire that a session's log does not show."""

import hashlib
import io
from collections import defaultdict
from dataclasses import replace

import pytest
from PIL import Image as Pillow
from pydantic import TypeAdapter

from roost.engine.tools import Tool
from roost.engine.turns import Image, Reply, Result, Results, Text, ToolUse, UserTurn, parts_of
from roost.models.call import Endpoint, ModelError, Request
from roost.models.client import Models
from roost.models.images import crowded_out
from roost.protocol.config import Model
from roost.security.guard import Guard
from roost.settings import Settings
from support.client import FORMATS

every_format = pytest.mark.parametrize("form", FORMATS)

FIND = Tool(
    server="mcp:crm",
    tool="find",
    model_name="find",
    description="Finds a customer.",
    parameters={"type": "object", "properties": {"q": {"type": "string"}}},
    policy="allow",
)


class Heard:
    """What a watcher was told: the pieces of each part, and the last usage."""

    def __init__(self):
        self.pieces = defaultdict(list)
        self.tokens = None

    def text(self, index, text):
        self.pieces[index].append(text)

    thinking = text

    def tool_call(self, index, name, arguments):
        self.pieces[index].append(arguments)

    def usage(self, usage):
        self.tokens = usage


class Chat:
    """A conversation with a provider, which starts with "Hello"."""

    def __init__(self, models, provider, form, **model):
        self.models = models
        self.endpoint = Endpoint("Acme", provider.base_url(form), provider.api_key)
        defaults = {"format": form, "model": provider.name, "max_tokens": 4096, "context_window": 200_000}
        self.model = TypeAdapter(Model).validate_python(defaults | model)
        self.max_tokens = self.model.max_tokens
        self.tools = [FIND]
        self.turns = []
        self.images = {}
        self.say("Hello")

    def say(self, *parts):
        self.turns.append(UserTurn(len(self.turns), _content(parts)))

    def answer_calls(self, *parts, is_error=False):
        calls = [part for part in self.turns[-1].parts if isinstance(part, ToolUse)]
        results = [Result(call.provider_id, _content(parts or ["Found"]), is_error) for call in calls]
        self.turns.append(Results(len(self.turns), tuple(results)))

    def image(self):
        file = io.BytesIO()
        Pillow.new("RGB", (8, 8 + len(self.images))).save(file, "PNG")
        sha256 = hashlib.sha256(file.getvalue()).hexdigest()
        self.images[sha256] = file.getvalue()
        return Image("image/png", sha256)

    def edit_reply(self, edit):
        self.turns[-1] = replace(self.turns[-1], parts=tuple(edit(self.turns[-1].parts)))

    async def ask(self):
        self.heard = Heard()
        parts = [part for turn in self.turns for part in parts_of(turn)]
        sizes = (len(self.images.get(part.sha256, b"")) for part in parts if isinstance(part, Image))
        request = Request(
            self.model,
            "Be brief.",
            self.tools,
            self.turns,
            self.images,
            self.max_tokens,
            "chat-1",
            crowded_out(sizes),
        )
        answer = await self.models.call(self.endpoint, request, self.heard)
        self.turns.append(Reply(len(self.turns), answer.parts))
        return answer

    async def failure(self):
        with pytest.raises(ModelError) as raised:
            await self.ask()
        return raised.value


def _content(parts):
    return tuple(Text(part) if isinstance(part, str) else part for part in parts)


@pytest.fixture
async def open_chat():
    """`open_chat(provider, form, settings={...}, guard=..., **model_config)`."""
    clients = []

    def start(provider, form, *, settings=None, guard=None, **model):
        guard = guard or Guard([f"127.0.0.1:{provider.port}"])
        clients.append(Models(Settings(**settings or {}), guard))
        return Chat(clients[-1], provider, form, **model)

    yield start
    for client in clients:
        await client.close()
