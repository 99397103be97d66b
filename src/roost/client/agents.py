"""Agents and their versions."""

from collections.abc import Sequence
from typing import Literal, Unpack

from roost.client.decoding import as_json
from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.find_by_name import find
from roost.client.sync_async import M, operation
from roost.protocol.agents import Agent, AgentSecurity, AgentVersion
from roost.protocol.config import Config
from roost.protocol.grants import GrantOptions, McpListing
from roost.protocol.providers import ImageInput
from roost.protocol.sessions import Scope


class Agents(Resource[M]):
    def __init__(self, api: Endpoint[M]) -> None:
        super().__init__(api / "agents")
        self._api = api

    def list(self, *, search: str | None = None, **paging: Unpack[Paging]) -> Pages[Agent, M]:
        return self._at.pages(Agent, {"search": search}, **paging)

    @operation
    async def get(self, agent_id: Id) -> Agent:
        return await (self._at / agent_id).get(Agent)

    @operation
    async def find(self, name: Id) -> Agent:
        """The one with exactly this name or id. Raises `NotFound`, or `Conflict` if there are several."""
        return await find(self._at, Agent, "agent", name)

    @operation
    async def create(self, *, name: str) -> Agent:
        """It can start no session until a version is published."""
        return await self._at.post(Agent, {"name": name})

    @operation
    async def create_starter(
        self,
        *,
        model_provider_id: Id,
        model: str,
        context_window: int | None = None,
        max_tokens: int | None = None,
        image_input: ImageInput | None = None,
    ) -> AgentVersion:
        """An agent with files, Python, forms and example tools, already published."""
        new = given(
            model_provider_id=model_provider_id,
            model=model,
            context_window=context_window,
            max_tokens=max_tokens,
            image_input=image_input,
        )
        return await (self._api / "starter-agents").post(AgentVersion, new)

    @operation
    async def update(self, agent_id: Id, *, name: str) -> Agent:
        return await (self._at / agent_id).patch(Agent, {"name": name})

    @operation
    async def delete(self, agent_id: Id) -> None:
        """Its sessions go too."""
        await (self._at / agent_id).delete()

    @operation
    async def publish(
        self,
        agent_id: Id,
        config: Config | Json,
        *,
        model_provider_id: Id,
        based_on_version: int | None = None,
    ) -> AgentVersion:
        """With `based_on_version`, raises `Conflict` if someone has published since."""
        new = as_json(config) | given(model_provider_id=model_provider_id, based_on_version=based_on_version)
        return await (self._at / agent_id / "versions").post(AgentVersion, new)

    @operation
    async def check(self, config: Config | Json, *, model_provider_id: Id) -> None:
        """Raises the `InvalidRequest` that `publish` would, and changes nothing."""
        new = as_json(config) | given(model_provider_id=model_provider_id)
        await (self._api / "config-checks").post(object, new)

    def versions(self, agent_id: Id, **paging: Unpack[Paging]) -> Pages[AgentVersion, M]:
        return (self._at / agent_id / "versions").pages(AgentVersion, **paging)

    @operation
    async def version(self, agent_id: Id, number: int) -> AgentVersion:
        return await (self._at / agent_id / "versions" / number).get(AgentVersion)

    @operation
    async def security(self, agent_id: Id) -> AgentSecurity:
        return await (self._at / agent_id / "security").get(AgentSecurity)

    @operation
    async def set_security(
        self,
        agent_id: Id,
        *,
        allowed_origins: Sequence[str] | None = None,
        default_token_scopes: Sequence[Scope] | Literal["unset"] | None = None,
    ) -> AgentSecurity:
        """What is not given stays as it is."""
        if not (new := given(allowed_origins=allowed_origins, default_token_scopes=default_token_scopes)):
            raise TypeError("Give allowed_origins, default_token_scopes, or both.")
        if default_token_scopes == "unset":
            new["default_token_scopes"] = None
        return await (self._at / agent_id / "security").put(AgentSecurity, new)

    @operation
    async def grant_options(self) -> GrantOptions:
        """The parts of a config whose choices depend on this server."""
        return await (self._api / "grant-options").get(GrantOptions)

    @operation
    async def mcp_tools(self, url: str, *, vault_id: Id | None = None) -> McpListing:
        """The tools that a grant of this MCP server would give."""
        return await (self._api / "mcp-listings").post(McpListing, given(url=url, vault_id=vault_id))
