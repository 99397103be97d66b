"""`roost doctor --providers`: real exchanges with each model that an agent's latest version names."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any
from uuid import UUID

import sqlalchemy as sa

from roost.admin.doctor import Finding, key_for
from roost.agents.tables import agent_versions, agents
from roost.db.database import Database, Tx, opened
from roost.identity import master_key
from roost.identity.tables import workspaces
from roost.log.deletions import is_kept
from roost.models import providers
from roost.models.call import ModelError
from roost.models.probes import Outcome, Probes
from roost.models.provider_calls import Providers
from roost.models.tables import model_providers
from roost.protocol.config import Config, Model
from roost.settings import Settings
from roost.startup import database_url, outbound_guard

PROBE_SECS = 120  # a local server loads its model first
MODELS_AT_ONCE = 4
_WORST_FIRST = ("failed", "warning", "ok", "skipped")


async def examine_providers(settings: Settings) -> AsyncIterator[Finding]:
    """The schema must be the latest, and the master key must be there."""
    guard = outbound_guard(settings.allow_private, "--allow-private", settings.port, settings)
    async with AsyncExitStack() as stack:
        database = Database(stack.enter_context(opened(database_url(settings))))
        stack.push_async_callback(database.close)
        rows, models = await database.read(_in_use)
        if not rows:
            yield Finding("warning", "There is no model provider yet.")
            return
        fingerprint = await database.read(lambda tx: master_key.key_fingerprint(tx.connection))
        assert fingerprint
        reach = Providers(settings, database, key_for(settings, fingerprint), guard, None)
        stack.push_async_callback(reach.close)
        slots = asyncio.Semaphore(MODELS_AT_ONCE)
        no_model: Sequence[Model | None] = [None]

        async def check(row: Any, model: Model | None) -> Finding:
            name = f"{row.display_name} in {row.workspace}" if row.workspace else row.display_name
            async with slots:
                return await (
                    _exchanges(reach, row.id, name, model)
                    if model
                    else _listing(reach, database, row.id, name)
                )

        checks = [
            asyncio.create_task(check(row, model)) for row in rows for model in models.get(row.id, no_model)
        ]
        for each in checks:
            yield await each


def _in_use(tx: Tx) -> tuple[list[Any], dict[UUID, list[Model]]]:
    """The providers, and each one's models. Agents with the same settings count once."""
    named = sa.select(*model_providers.c["id", "display_name"], workspaces.c.name.label("workspace"))
    rows = tx.execute(
        named.outerjoin(workspaces).where(is_kept(workspaces.c.id)).order_by(model_providers.c.id)
    )
    latest = (
        sa.select(*agent_versions.c["model_provider_id", "config"])
        .join(agents)
        .where(agent_versions.c.version == agents.c.latest_version, is_kept(agents.c.id))
        .order_by(agents.c.id)
    )
    found, models = list(rows), defaultdict[UUID, list[Model]](list)
    for provider_id, stored in tx.execute(latest):
        config = Config.model_validate_json(stored)
        fallbacks = [(each.model_provider_id, each.model) for each in config.fallbacks]
        for used, model in [(provider_id, config.model), *fallbacks]:
            if model not in models[used]:
                models[used].append(model)
    return found, models


async def _exchanges(reach: Providers, provider_id: UUID, name: str, model: Model) -> Finding:
    connection = await reach.connection(provider_id)
    if isinstance(connection, providers.Embedded):
        return Finding("skipped", f"{name} runs inside the server. Try it in the console.")
    probes, outcomes = Probes(partial(reach.call, connection), model), {}
    for probe in (probes.stream, probes.tool, probes.image, probes.cache):
        try:
            async with asyncio.timeout(PROBE_SECS):
                outcomes[probe.__name__] = await probe()
        except (ModelError, TimeoutError) as error:
            outcomes[probe.__name__] = Outcome(
                "failed", str(error) or f"No answer came in {PROBE_SECS} seconds."
            )
            if len(outcomes) == 1:
                break  # the others would fail in the same way
    worst = min((each.status for each in outcomes.values()), key=_WORST_FIRST.index)
    details = [f"{what}: {each.status}. {each.message}" for what, each in outcomes.items()]
    return Finding(worst, f"{name}, with {model.model}", details)


async def _listing(reach: Providers, database: Database, provider_id: UUID, name: str) -> Finding:
    survey = await reach.list_saved_models(await database.read(lambda tx: providers.get(tx, provider_id)))
    if survey.problem and survey.problem.code != "not_running":
        return Finding("warning", f"{name}, which no agent uses", [survey.problem.message])
    return Finding("skipped", f"{name}: no agent uses it, so there is no model to try.")
