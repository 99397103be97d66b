import pytest

from roost.features.mcp.confinement import confined
from roost.features.mcp.programs import read_programs
from roost.features.mcp.source import Mcp
from roost.protocol.base import new_id
from roost.protocol.config import Config
from roost.security.guard import Guard
from roost.settings import Settings
from roost.storage.blob_folder import Folder
from roost.storage.blobs import Blobs
from roost.storage.staging import StagingArea
from roost.tools.broker import Broker
from roost.tools.documents.reader import Documents
from roost.tools.source import CallScope

MODEL = {"format": "anthropic", "model": "any", "max_tokens": 1024, "context_window": 200_000}


class Session:
    """One session's view of a broker."""

    def __init__(self, broker, blobs, config):
        self.broker = broker
        self.blobs = blobs
        self.scope = CallScope(
            new_id(), new_id(), config, account=None, run_id=new_id(), call_id="call", ask=None
        )
        self.tools = {}

    def another(self):
        return Session(self.broker, self.blobs, self.scope.config)

    async def list(self):
        listing = await self.broker.list(self.scope)
        self.tools = {tool.tool: tool for tool in listing.tools}
        return listing

    async def call(self, tool, /, **arguments):
        if not self.tools:
            await self.list()
        return await self.broker.call(self.scope, self.tools[tool], arguments)

    async def text(self, tool, /, **arguments):
        (part,) = (await self.call(tool, **arguments)).content
        return part.text


@pytest.fixture
async def session_with(tmp_path):
    """Makes a session from grants, each a URL or a whole grant, on a new broker with the given settings."""
    brokers = []

    def make(*, model=None, settings=None, **grants):
        settings = Settings(**{"allow_private": ["127.0.0.1"], **(settings or {})})
        blobs = Blobs(Folder(tmp_path / "blobs", StagingArea(tmp_path / "drafts")), tmp_path)
        tool_guard = Guard(settings.allow_private_for_tools, flag="--allow-private-for-tools")
        programs = confined(read_programs(settings.mcp_servers), settings)
        source = Mcp(settings, Guard(settings.allow_private), tool_guard, Documents(), programs)
        brokers.append(Broker(settings, blobs, [source]))
        mcp = [
            {"name": name, "default_policy": "allow", **({"url": grant} if isinstance(grant, str) else grant)}
            for name, grant in grants.items()
        ]
        return Session(brokers[-1], blobs, Config(model=MODEL | (model or {}), mcp=mcp))

    yield make
    for broker in brokers:
        await broker.close()
