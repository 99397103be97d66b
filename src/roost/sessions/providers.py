"""Sending a model request to the provider that an agent version names."""

from collections.abc import Awaitable, Callable
from uuid import UUID

from roost.models.call import Answer, Endpoint, ModelError, Request, Watcher
from roost.models.client import Models
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.settings import Settings
from roost.store.database import Database
from roost.workspace import providers

EmbeddedModel = Callable[[], Awaitable[Endpoint]]


class Providers:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        key: MasterKey,
        guard: Guard,
        embedded: EmbeddedModel | None,
    ) -> None:
        self.models = Models(settings, guard)
        self._database = database
        self._key = key
        self._embedded = embedded
        # The embedded model's address is ours, not a workspace's, so it needs no --allow-private.
        self._loopback = Models(settings, Guard(["127.0.0.1"]))

    async def call(self, provider_id: UUID, request: Request, watcher: Watcher) -> Answer:
        """The provider is read anew each time, so a corrected key works at once."""
        match await self._database.read(lambda tx: providers.connection(tx, self._key, provider_id)):
            case providers.Byok(name=name, base_url=base_url, api_key=api_key):
                return await self.models.call(Endpoint(name, base_url, api_key), request, watcher)
            case providers.Embedded() if self._embedded:
                return await self._loopback.call(await self._embedded(), request, watcher)
            case providers.Embedded():
                raise ModelError(
                    "provider_missing",
                    "This agent's embedded model is not running. Start Roost with --local-model.",
                )
            case _:
                raise ModelError(
                    "provider_missing",
                    "The model provider of this agent version was deleted. Publish a version with another "
                    "provider, and start a new session.",
                )

    async def close(self) -> None:
        await self.models.close()
        await self._loopback.close()
