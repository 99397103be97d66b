"""Holds the server's embedded model, which is either given at the start or downloaded while serving."""

import asyncio
import threading
from concurrent.futures import Future
from pathlib import Path

from roost.db.database import Database
from roost.identity.audit import Principal
from roost.models import providers
from roost.models.call import Endpoint, ModelError
from roost.models.embedded import hub
from roost.models.embedded.files import INSTALL_EXTRA, NOT_IN_A_CLUSTER, LocalModelError, has_extra
from roost.models.embedded.process import EmbeddedModel, Launch
from roost.models.embedded.saved_choice import LocalModel, SavedChoice, save_choice
from roost.protocol.errors import InvalidRequest
from roost.protocol.providers import LocalModelState, LocalModelStatus
from roost.settings import Settings


class EmbeddedHost:
    def __init__(self, settings: Settings, database: Database, launch: Launch | None) -> None:
        self._settings = settings
        self._database = database
        self._model = EmbeddedModel(launch) if launch else None
        self._download: asyncio.Task[None] | None = None
        self._progress = hub.Progress()
        self._error: str | None = None

    @property
    def launch(self) -> Launch | None:
        return self._model.launch if self._model else None

    def start(self) -> None:
        if self._model:
            self._model.start()

    async def endpoint(self) -> Endpoint:
        if self._model is None:
            advice = "Download it under Model providers, or start Roost with --local-model."
            advice = NOT_IN_A_CLUSTER if self._settings.valkey_url else advice
            raise ModelError("provider_missing", f"This agent's embedded model is not running. {advice}")
        return await self._model.endpoint()

    def status(self) -> LocalModelStatus:
        return LocalModelStatus(
            state=self._state(),
            reference=hub.DEFAULT_MODEL,
            summary=hub.DEFAULT_MODEL_SUMMARY,
            downloaded_bytes=self._progress.done,
            total_bytes=self._progress.total,
            error=self._error,
        )

    def download(self, actor: Principal, reference: str) -> None:
        # llama.cpp parses the file unsandboxed, so only the person who starts the server may name another.
        if reference != hub.DEFAULT_MODEL:
            raise InvalidRequest(f'reference: must be "{hub.DEFAULT_MODEL}". For another, use --local-model')
        match self._state():
            case "unsupported" if self._settings.valkey_url:
                raise InvalidRequest(NOT_IN_A_CLUSTER)
            case "unsupported":
                raise InvalidRequest(f"To run a local model, {INSTALL_EXTRA}")
            case "absent" | "failed":
                self._progress, self._error = hub.Progress(), None
                self._download = asyncio.create_task(self._install(actor))

    async def close(self) -> None:
        if self._download:
            self._download.cancel()
            await asyncio.wait([self._download])
        if self._model:
            await self._model.close()

    def _state(self) -> LocalModelState:
        if self._model:
            return "ready"
        if self._download and not self._download.done():
            return "downloading"
        if self._error:
            return "failed"
        return "absent" if has_extra() and not self._settings.valkey_url else "unsupported"

    async def _install(self, actor: Principal) -> None:
        try:
            weights = await _fetched(self._progress)
            chosen = LocalModel(weights=weights, reference=hub.DEFAULT_MODEL, for_starter=False)
            launch = chosen.launch(self._settings)
            await asyncio.to_thread(save_choice, self._settings, SavedChoice(model=chosen))
        except (LocalModelError, OSError) as error:
            self._error = str(error)
            return
        await self._database.write(lambda tx: providers.ensure_embedded(tx, launch.name, actor))
        self._model = EmbeddedModel(launch)
        self._model.start()


async def _fetched(progress: hub.Progress) -> Path:
    """On a daemon thread: the library cannot be interrupted, and shutdown would wait for a pool's thread."""
    outcome: Future[Path] = Future()
    outcome.set_running_or_notify_cancel()

    def fetch() -> None:
        reference = hub.parse_reference(hub.DEFAULT_MODEL)
        assert reference
        try:
            outcome.set_result(hub.download(reference, lambda _: None, progress).absolute())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=fetch, daemon=True).start()
    return await asyncio.wrap_future(outcome)
