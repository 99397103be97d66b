"""The starter agent and its provider, kept in step with how Roost is started.

Only what differs from the last start is applied, so changes made through the API survive a restart.
"""

import hashlib
from dataclasses import dataclass

from pydantic import ValidationError

from roost.agents import agents, fallbacks
from roost.cli.flags import mcp_grants
from roost.cli.messages import BadSetting
from roost.cli.provider_model import NO_KEY, ProviderModel, ask_for_model
from roost.db.database import Tx
from roost.db.paging import PageQuery
from roost.features.starter import starter
from roost.features.starter.starter import Binding, MadeProvider, Record, lock_record, save_record
from roost.identity.audit import Operator
from roost.identity.bootstrap import ensure_workspace
from roost.models import defaults, providers
from roost.models.embedded.process import Launch
from roost.models.provider_calls import Providers
from roost.protocol.agents import AgentVersion
from roost.protocol.config import Format, McpGrant, Model
from roost.protocol.errors import InvalidRequest
from roost.protocol.providers import ProviderPatch
from roost.security.guard import Refused
from roost.services import Services


@dataclass(frozen=True, slots=True)
class _ChosenModel:
    remote: ProviderModel
    model: Model
    is_window_given: bool


def has_provider(tx: Tx) -> bool:
    return bool(providers.listed(tx, ensure_workspace(tx), None, PageQuery(limit=1)).items)


async def apply(services: Services, remote: ProviderModel | None, local: Launch | None) -> list[str]:
    """Returns what to tell the person."""
    chosen = await _choose(services, remote) if remote else None

    def work(tx: Tx) -> list[str]:
        record = lock_record(tx)
        binding, notes = None, []
        if local:
            model = _model("openai_chat", local.name, local.context_window, image_input="unsupported")
            binding = Binding(provider_id=providers.ensure_embedded(tx, local.name), model=model)
        if chosen:
            binding = _ensure_provider(tx, services, record, chosen)
            if binding is None:
                name = chosen.remote.provider.display_name
                notes.append(f"The provider {name} was deleted or moved, so Roost leaves it alone.")
        if version := _ensure_agent(tx, services, record, binding):
            notes.append(_describe(tx, services, version))
        save_record(tx, record)
        return notes

    return await services.database.write(work)


async def _choose(services: Services, remote: ProviderModel) -> _ChosenModel:
    """Whatever this start does not set keeps its last value for this provider.

    A window that nobody has given follows the server's list of models.
    """
    settings = services.settings
    made = (await services.database.write(lock_record)).providers.get(remote.record_key)
    earlier = made.model.model if made else None
    if remote.default_model:
        name, listed = settings.model or earlier or remote.default_model, None
    elif settings.model and settings.context_window:
        name, listed = settings.model, None
    else:
        name, listed = await ask_for_model(
            services[Providers].models, remote.provider, settings.model, earlier
        )
    given, last = settings.context_window, remote.default_window
    if made and name == earlier:
        last = made.model.context_window
        if made.is_window_given or (made.is_window_given is None and last != remote.default_window):
            given = given or last
    return _ChosenModel(remote, _model(remote.provider.format, name, given or listed or last), bool(given))


def _model(model_format: Format, name: str, window: int, **more: str) -> Model:
    try:
        return defaults.model_of(model_format, name, window, **more)
    except ValidationError:
        raise BadSetting(f"A model's name is up to 256 characters on one line, not {name[:300]!r}.") from None


def _ensure_provider(tx: Tx, services: Services, record: Record, chosen: _ChosenModel) -> Binding | None:
    new, record_key, key = chosen.remote.provider, chosen.remote.record_key, services.master_key
    digest = hashlib.sha256(f"{record_key} {new.secret}".encode()).hexdigest()
    if (made := record.providers.get(record_key)) is None:
        provider_id = providers.create(tx, Operator(), key, ensure_workspace(tx), new).id
        made = record.providers[record_key] = MadeProvider(
            provider_id=provider_id, model=chosen.model, key_digest=digest
        )
    stored = providers.connection(tx, made.provider_id)
    # If the provider now points elsewhere, this start's key must not follow it there.
    if not isinstance(stored, providers.Byok) or stored.base_url != new.base_url:
        return None
    if digest != made.key_digest and new.secret != NO_KEY:
        providers.change(tx, Operator(), key, made.provider_id, ProviderPatch(api_key=new.secret))
        made.key_digest = digest
    made.model, made.is_window_given = chosen.model, chosen.is_window_given
    return Binding(provider_id=made.provider_id, model=chosen.model)


def _ensure_agent(tx: Tx, services: Services, record: Record, binding: Binding | None) -> AgentVersion | None:
    """None if there is no starter: it has never had a model, or it was deleted."""
    grants = mcp_grants(services.settings)
    if record.agent_id is None:
        if binding is None:
            return None
        first = starter.create(tx, services, Operator(), ensure_workspace(tx), binding, grants)
        record.agent_id, record.binding, record.mcp = first.agent_id, binding, grants
        return first

    if (current := agents.current_version(tx, record.agent_id)) is None:
        return None
    provider_id, config = current.model_provider_id, current.config
    if binding and binding != record.binding:
        model = binding.model
        if (provider_id, config.model.model) == (binding.provider_id, model.model):
            model = _resized(config.model, model)
        provider_id, config = binding.provider_id, config.model_copy(update={"model": model})
    config = config.model_copy(update={"mcp": _updated_grants(config.mcp, record.mcp, grants)})
    if (provider_id, config) != (current.model_provider_id, current.config):
        try:
            workspace_id = agents.workspace_of(tx, record.agent_id)
            providers.check_serves(tx, workspace_id, provider_id, config.model)
            fallbacks.check(tx, workspace_id, provider_id, config)
        except InvalidRequest:
            return current  # its provider is gone; the grants follow once it has a model again
        current = agents.publish(tx, Operator(), record.agent_id, provider_id, config)
    record.binding, record.mcp = binding or record.binding, grants
    return current


def _resized(current: Model, new: Model) -> Model:
    """Takes the new limits, and keeps the settings that were made through the API if they still fit."""
    limits = new.model_dump(include={"context_window", "max_tokens"})
    try:
        return type(current).model_validate(dict(current) | limits)
    except ValidationError:
        return new


def _updated_grants(current: list[McpGrant], before: list[McpGrant], now: list[McpGrant]) -> list[McpGrant]:
    added = [grant for grant in now if grant not in before]
    replaced = {grant.name for grant in (*before, *now) if (grant in before) != (grant in now)}
    return [grant for grant in current if grant.name not in replaced] + added


def _describe(tx: Tx, services: Services, version: AgentVersion) -> str:
    uses = f"The starter agent uses {version.config.model.model}"
    match providers.connection(tx, version.model_provider_id):
        case None:
            return f"{uses}, whose provider was deleted."
        case providers.Embedded():
            return f"{uses} as its local model."
        case providers.Byok(base_url=url):
            try:
                services.guard.check_url(url)
            except Refused as error:
                return f"{uses} at {url}, but cannot reach it without --model-url: {error}"
            return f"{uses} at {url}"
