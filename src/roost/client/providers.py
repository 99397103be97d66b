"""Model providers, and the model that the server can run itself."""

from typing import Unpack

from roost.client.decoding import as_json
from roost.client.endpoint import Endpoint, Id, Json, Paging, Resource, given
from roost.client.feeds import Pages
from roost.client.sync_async import M, operation
from roost.protocol.config import Format, NewModel
from roost.protocol.providers import (
    ByokProvider,
    Greeting,
    LocalModelStatus,
    Provider,
    ProviderSurvey,
    ProviderType,
)


class Providers(Resource[M]):
    def __init__(self, api: Endpoint[M]) -> None:
        super().__init__(api / "model-providers")
        self._api = api

    def list(self, *, type: ProviderType | None = None, **paging: Unpack[Paging]) -> Pages[Provider, M]:
        return self._at.pages(Provider, {"type": type}, **paging)

    @operation
    async def get(self, provider_id: Id) -> Provider:
        return await (self._at / provider_id).get(Provider)

    @operation
    async def create(
        self,
        *,
        format: Format,
        display_name: str,
        base_url: str,
        api_key: str,
        description: str | None = None,
    ) -> ByokProvider:
        new = given(
            format=format,
            display_name=display_name,
            base_url=base_url,
            api_key=api_key,
            description=description,
        )
        return await self._at.post(ByokProvider, new)

    @operation
    async def update(
        self,
        provider_id: Id,
        *,
        display_name: str | None = None,
        base_url: str | None = None,
        api_key: str | None = None,
        description: str | None = None,
    ) -> ByokProvider:
        """A new `base_url` needs the key again."""
        changes = given(
            display_name=display_name, base_url=base_url, api_key=api_key, description=description
        )
        return await (self._at / provider_id).patch(ByokProvider, changes)

    @operation
    async def delete(self, provider_id: Id) -> None:
        await (self._at / provider_id).delete()

    @operation
    async def models(self, provider_id: Id) -> ProviderSurvey:
        """Asks the provider, so this also tests the connection."""
        return await (self._at / provider_id / "models").get(ProviderSurvey)

    @operation
    async def greet(
        self, provider_id: Id, *, model: str, settings: NewModel | Json | None = None
    ) -> Greeting:
        """Sends a short message, to learn whether a run would fail. `settings` is a config's `model`."""
        new = given(model=model, settings=settings and as_json(settings))
        return await (self._at / provider_id / "greetings").slow.once.post(Greeting, new)

    @operation
    async def trial(self, *, format: Format, base_url: str, api_key: str | None = None) -> ProviderSurvey:
        """`models`, for a provider that is not saved."""
        new = given(format=format, base_url=base_url, api_key=api_key)
        return await (self._api / "model-provider-trials").post(ProviderSurvey, new)


class LocalModel(Resource[M]):
    @operation
    async def info(self) -> LocalModelStatus:
        return await self._at.get(LocalModelStatus)

    @operation
    async def install(self, *, reference: str) -> LocalModelStatus:
        """Has the server begin to download the model that `info` names."""
        return await (self._at / "download").post(LocalModelStatus, {"reference": reference})
