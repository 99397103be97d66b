"""The data directory that every simulated history starts from."""

import shutil
import sqlite3
from uuid import UUID

import sqlalchemy as sa

from roost.db.database import Tx, create_engine
from roost.identity.authentication import identify
from roost.identity.callers import Via
from roost.identity.master_key import unlock
from roost.settings import Settings
from simulation.tools import CONDITION, POLICIES
from support.client import FORMATS, grant, ok
from support.vaults import bearer, vault_with

WINDOWS = {"roomy": 200_000, "tight": 4_000}
WITH_FALLBACKS = "with fallbacks"  # roomy, then roomy in another format, and then tight
KINDS = [*WINDOWS, WITH_FALLBACKS]
FIRST, OTHER_PROMPT, OTHER_FORMAT = 1, 2, 3  # every agent's versions
LATEST = OTHER_FORMAT
VAULT_SECRET = "vault-secret-5c1e0b7d9a"


def _model(providers, format, size):
    model = {"format": format, "model": size, "context_window": WINDOWS[size], "max_tokens": 1000}
    return {"model_provider_id": providers[format], "model": model}


def _models(providers, format, kind):
    if kind != WITH_FALLBACKS:
        return _model(providers, format, kind)
    other = FORMATS[FORMATS.index(format) - 1]
    fallbacks = [_model(providers, other, "roomy"), _model(providers, format, "tight")]
    return _model(providers, format, "roomy") | {"fallbacks": fallbacks}


def _publish(server, providers, url, format, kind):
    agent_id = ok(server.post("/v1/agents", json={"name": f"{format}, {kind}"}))["id"]
    tools = grant(url, **POLICIES)
    next(rule for rule in tools["tools"] if rule["name"] == "refund")["when"] = CONDITION
    other = FORMATS[FORMATS.index(format) - 1]
    for its_format, more in ((format, {}), (format, {"system_prompt": "Be brief."}), (other, {})):
        version = {
            **_models(providers, its_format, kind),
            "mcp": [tools],
            "builtin": {"ask_user": {"widgets": [{"type": "confirm"}]}},
        }
        ok(server.post(f"/v1/agents/{agent_id}/versions", json=version | more))
    return UUID(agent_id)


class Site:
    """Filled through a real server's API. That server is then stopped, and `model` is never called."""

    def __init__(self, server, model):
        url = f"{model.base_url('anthropic')}/mcp"
        providers = {format: server.provider(model, format)["id"] for format in FORMATS}
        self.agents = {
            (format, kind): _publish(server, providers, url, format, kind)
            for format in FORMATS
            for kind in KINDS
        }
        for size in WINDOWS:
            rate = {
                "kind": "llm_tokens",
                "model": size,
                "per_million_tokens": {"input": 10**8, "output": 10**9},
            }
            ok(server.as_user().put("/v1/organization/rates", json=rate))
        self.webhooks = {}  # what each listens to. No courier runs, so nothing is sent
        for topics, enabled in (
            (["approval.requested", "input.requested", "run.completed", "run.failed"], True),
            (["input.requested", "run.failed"], True),
            (["run.completed"], False),
        ):
            webhook = ok(server.post("/v1/webhooks", json={"url": url, "events": topics}))["id"]
            ok(server.patch(f"/v1/webhooks/{webhook}", json={"enabled": enabled}))
            self.webhooks[UUID(webhook).hex] = topics if enabled else []
        self.vault_id = UUID(vault_with(server, url, bearer(VAULT_SECRET)).id)
        self.provider_key = model.api_key
        server.stop()

        path, self.blobs = server.data / "roost.db", server.data / "blobs"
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

    def read(self, work, *arguments):
        with self.engine.connect() as connection:
            return work(Tx(connection), *arguments)

    def reset(self):
        shutil.rmtree(self.blobs / "sessions", ignore_errors=True)  # every history makes the same ids
        self._pristine.backup(self.witness)

    def close(self):
        self.engine.dispose()
        self.witness.close()
        self._pristine.close()
