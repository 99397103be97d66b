"""The data directory that every simulated history starts from."""

import sqlite3
from uuid import UUID

import sqlalchemy as sa

from roost.settings import Settings
from roost.store.database import Tx, create_engine
from roost.workspace.access import Via
from roost.workspace.callers import identify
from roost.workspace.master_key import unlock
from simulation.tools import POLICIES
from support.client import FORMATS, grant
from support.vaults import bearer, vault_with

WINDOWS = {"roomy": 200_000, "tight": 4_000}
VAULT_SECRET = "vault-secret-5c1e0b7d9a"


class Site:
    """Filled through a real server's API. That server is then stopped, and `model` is never called."""

    def __init__(self, server, model):
        url = f"{model.base_url('anthropic')}/mcp"
        self.agents = {
            (format, size): UUID(
                server.agent(
                    model,
                    format,
                    model={"model": size, "context_window": window, "max_tokens": 1000},
                    mcp=[grant(url, **POLICIES)],
                    builtin={"ask_user": {"widgets": [{"type": "confirm"}]}},
                )["id"]
            )
            for format in FORMATS
            for size, window in WINDOWS.items()
        }
        self.vault_id = UUID(vault_with(server, url, bearer(VAULT_SECRET)).id)
        self.provider_key = model.api_key
        server.stop()

        path = server.data / "roost.db"
        self.settings = Settings(data=server.data, allow_private=["127.0.0.1"])
        self.engine = create_engine(sa.URL.create("sqlite", database=str(path)))
        # No power is cut here, so a sync would only cost time.
        sa.event.listen(self.engine, "connect", lambda made, _: made.execute("PRAGMA synchronous=OFF"))
        with self.engine.connect() as connection:
            self.key = unlock(Tx(connection), self.settings)
            self.caller = identify(Tx(connection), server.api_key, Via())
        self.witness = sqlite3.connect(path, isolation_level=None)  # sees only what is committed
        self.witness.execute("PRAGMA synchronous=OFF")
        self._pristine = sqlite3.connect(":memory:")
        self.witness.backup(self._pristine)

    def window_of(self, request):
        return WINDOWS[request.body["model"]]

    def reset(self):
        self._pristine.backup(self.witness)

    def close(self):
        self.engine.dispose()
        self.witness.close()
        self._pristine.close()
