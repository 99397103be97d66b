"""Reaching the provider that an agent version names: for a reply, or for its list of models."""

from uuid import UUID

from roost.db.database import Database
from roost.identity.callers import absent
from roost.models import providers
from roost.models.call import Answer, Endpoint, ModelError, Request, Watcher
from roost.models.client import Models
from roost.models.defaults import default_max_tokens
from roost.models.embedded.host import EmbeddedHost
from roost.models.embedded.process import Launch
from roost.models.list_models import list_models
from roost.protocol.config import Format
from roost.protocol.providers import OfferedModel, Provider, ProviderProblem, ProviderSurvey
from roost.security.guard import Guard
from roost.security.keys import MasterKey
from roost.settings import Settings


class Providers:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        key: MasterKey,
        guard: Guard,
        local: Launch | None,
    ) -> None:
        self.models = Models(settings, guard)
        self.local = EmbeddedHost(settings, database, local)
        self._database = database
        self._key = key
        self._guard = guard
        # The embedded model's address is ours, not a workspace's, so it needs no --allow-private.
        self._loopback = Models(settings, Guard(["127.0.0.1"]))

    async def connection(self, provider_id: UUID) -> providers.Connection | None:
        return await self._database.read(lambda tx: providers.connection(tx, provider_id))

    async def call(
        self, connection: providers.Connection | None, request: Request, watcher: Watcher
    ) -> Answer:
        """One attempt, or `ModelError`. `connection` is None if the provider has been deleted."""
        match connection:
            case providers.Byok():
                return await self.models.call(connection.endpoint(self._key), request, watcher)
            case providers.Embedded():
                return await self._loopback.call(await self.local.endpoint(), request, watcher)
            case _:
                raise ModelError(
                    "provider_missing",
                    "The model provider of this agent version was deleted. Publish a version with another "
                    "provider, and start a new session.",
                )

    async def list_models(self, format: Format, endpoint: Endpoint) -> ProviderSurvey:
        return await list_models(self.models, self._guard, format, endpoint)

    async def list_saved_models(self, provider: Provider) -> ProviderSurvey:
        match await self.connection(provider.id):
            case providers.Byok() as connection:
                return await self.list_models(provider.format, connection.endpoint(self._key))
            case providers.Embedded():
                return _list_embedded(self.local.launch)
            case _:
                raise absent("model provider")

    def forget(self, session_id: UUID) -> None:
        for models in (self.models, self._loopback):
            models.forget(str(session_id))

    async def close(self) -> None:
        await self.local.close()
        await self.models.close()
        await self._loopback.close()


def _list_embedded(launch: Launch | None) -> ProviderSurvey:
    if launch is None:
        message = "The server was started without its local model."
        return ProviderSurvey(
            problem=ProviderProblem(code="not_running", message=message, allow_private=None), models=[]
        )
    model = OfferedModel(
        model=launch.name,
        display_name=launch.name,
        context_window=launch.context_window,
        max_tokens=default_max_tokens(launch.context_window),
        image_input="unsupported",
    )
    return ProviderSurvey(problem=None, models=[model])
