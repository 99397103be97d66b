"""Chooses the starter agent's model: the one that this start names, an earlier choice, or a download."""

import asyncio
import os
from dataclasses import dataclass

import typer

from roost.cli import local_model, provider_model, starter_agent
from roost.cli.messages import BadSetting, tell
from roost.cli.provider_model import ProviderModel
from roost.models.embedded.files import INSTALL_EXTRA, LocalModelError, has_extra, read_template
from roost.models.embedded.hub import DEFAULT_MODEL_SUMMARY
from roost.models.embedded.process import Launch
from roost.models.embedded.saved_choice import SavedChoice
from roost.settings import Settings
from roost.startup import open_database


@dataclass(frozen=True, slots=True)
class Choice:
    remote: ProviderModel | None
    # Kept even with a remote model, for the sessions that began with it.
    local: Launch | None
    memory: SavedChoice | None  # to be saved, if it changed
    local_is_for_starter: bool = True


def choose(settings: Settings) -> Choice:
    """May ask at the terminal, and may download."""
    if settings.valkey_url:
        return Choice(_remote(settings, None), None, None)
    before = local_model.saved_choice(settings)
    remote = _remote(settings, before)
    local = before.model if before else None
    named = settings.local_model
    if not (named or remote or before) and _can_offer(settings):
        named = "default" if _accepts_offer() else "none"
    if named == "none":
        return Choice(remote, None, SavedChoice())
    if settings.chat_template:
        if not (named or local):
            raise BadSetting("--chat-template is for a local model. Name one with --local-model.")
        read_template(settings.chat_template.expanduser())  # before a long download
    if named:
        local = local_model.find(named, local)
        local.over_hosted_key = provider_model.hosted(settings) is not None
    if local is None:
        return Choice(remote, None, None)
    if named or not remote:
        local = local_model.with_flags(local, settings)
    try:
        launch = local.launch(settings)
    except LocalModelError as error:
        if named:
            raise
        tell(f"The local model of an earlier start is not usable. {error} Choose again with --local-model.")
        return Choice(remote, None, None)
    memory = SavedChoice(model=local)
    return Choice(remote, launch, None if memory == before else memory, local.for_starter)


def how_to_get_a_model(settings: Settings) -> str:
    download = f"download {DEFAULT_MODEL_SUMMARY} and run it here"
    local = f"  --local-model default    {download}{'' if has_extra() else f'; first {INSTALL_EXTRA}'}\n"
    return (
        "Roost has no model yet. Connect one in the console, or start again with one of these:\n"
        f"{'' if settings.valkey_url else local}"
        "  --model-url URL          use your own server, such as http://localhost:11434/v1\n"
        "  ANTHROPIC_API_KEY or OPENAI_API_KEY in the environment"
    )


def _remote(settings: Settings, before: SavedChoice | None) -> ProviderModel | None:
    if own := provider_model.own_server(settings):
        return own
    local_named = settings.local_model not in (None, "none")
    hosted = None if local_named else provider_model.hosted(settings)
    if settings.model or settings.model_format:
        if hosted is None:
            flag = "--model" if settings.model else "--model-format"
            needs = "not --local-model" if local_named else "or that provider's API key"
            raise BadSetting(f"{flag} goes with --model-url, {needs}.")
        return hosted
    prefers_local = not settings.local_model and before and before.model and before.model.over_hosted_key
    return None if prefers_local else hosted


def _can_offer(settings: Settings) -> bool:
    return _at_a_terminal() and has_extra() and not asyncio.run(_has_provider(settings))


def _at_a_terminal() -> bool:
    if not (os.isatty(0) and os.isatty(1)):
        return False
    try:
        # A background job that read the terminal would be suspended.
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return True  # it is not the controlling terminal, so there is no job control


async def _has_provider(settings: Settings) -> bool:
    database = open_database(settings)
    try:
        return await database.write(starter_agent.has_provider)
    finally:
        await database.close()


def _accepts_offer() -> bool:
    tell("Roost has no model yet. It can run a small one on this machine, with no account and no key.")
    tell("To use Anthropic, OpenAI, Ollama or LM Studio instead, answer no and connect it in the console.")
    return typer.confirm(f"Download {DEFAULT_MODEL_SUMMARY} from Hugging Face?", default=True)
