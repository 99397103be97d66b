"""`roost serve`: from the settings to a ready server, and back down on a signal."""

import asyncio
import gc
import logging
import socket
import sys
from functools import partial
from importlib import import_module

from uvloop import new_event_loop

from roost.app import Roost, open_roost
from roost.cli import model_choice, starter_agent
from roost.cli.http_server import HttpServer, bind, origin_of
from roost.cli.messages import CommandError, tell
from roost.cli.model_choice import Choice
from roost.db.faults import StorageFault
from roost.identity.bootstrap import setup_token
from roost.models.embedded.files import LocalModelError
from roost.models.embedded.saved_choice import save_choice
from roost.models.provider_calls import Providers
from roost.security import descriptors
from roost.settings import Settings
from roost.startup import StartupError
from roost.telemetry import logs

SETUP_LINK_FILE = "setup-link"
# Most of a turn's objects are freed without a collection. The MCP client leaves long-lived cycles.
GC_THRESHOLDS = (10_000, 2, 1)
# The event loop releases the GIL at every SQL statement and system call, and then waits up to this long for a
# busy thread to give it back.
GIL_SWITCH_SECS = 0.0005

logger = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    logs.configure(settings)
    descriptors.raise_limit()
    if settings.otlp_endpoint:
        _require_traces()
    # Bound first, so that nobody waits for a download only to learn that the port is taken.
    with bind(settings.host, settings.port) as listening:
        try:
            choice = model_choice.choose(settings)
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(_serve(settings, listening, choice))
        except (StartupError, LocalModelError, StorageFault) as error:
            raise CommandError(str(error)) from None


def _require_traces() -> None:
    try:
        import_module("roost.telemetry.traces")
    except ImportError:
        raise CommandError('Traces need more packages. Install Roost with the extra "otel".') from None


async def _serve(settings: Settings, listening: socket.socket, choice: Choice) -> None:
    port = listening.getsockname()[1]
    async with open_roost(settings, port=port, local=choice.local) as roost:
        origin = origin_of(settings.host, port)
        if settings.role == "worker":
            notes = [f"Roost worker is ready at {origin}"]
        else:
            with roost.services.database.using_reserve():
                notes = await _prepare(settings, roost, choice, origin)

        def on_ready() -> None:
            if settings.log_format == "json":
                for note in notes:
                    logger.info("%s", note)
            else:
                tell("\n".join(notes))
            if not choice.remote:
                roost.services[Providers].local.start()

        sys.setswitchinterval(GIL_SWITCH_SECS)
        gc.freeze()  # what is loaded by now lives for ever
        gc.set_threshold(*GC_THRESHOLDS)
        await HttpServer(roost, on_ready).serve([listening])


async def _prepare(settings: Settings, roost: Roost, choice: Choice, origin: str) -> list[str]:
    """Makes the starter agent and the set-up link. Returns what to tell the person."""
    database = roost.services.database
    if choice.memory:
        save_choice(settings, choice.memory)
    local = choice.local if choice.local_is_for_starter else None
    notes = await starter_agent.apply(roost.services, choice.remote, local)
    if not notes and not await database.write(starter_agent.has_provider):
        notes.append(model_choice.how_to_get_a_model(settings))

    notes.append(f"Roost is ready at {origin}")
    (settings.data / SETUP_LINK_FILE).unlink(missing_ok=True)
    # Each API node of a cluster prints a link, and nobody can tell which printed last.
    if token := await database.write(partial(setup_token, keep_earlier=bool(settings.valkey_url))):
        notes.append(_invitation(settings, f"{settings.public_url or origin}/setup#token={token}"))
    return notes


def _invitation(settings: Settings, link: str) -> str:
    if settings.log_format == "text":
        return f"Create the first administrator with this one-time link:\n  {link}"
    # A JSON log is shipped elsewhere, and the link makes whoever reads it the administrator.
    file = settings.data / SETUP_LINK_FILE
    file.touch(mode=0o600)
    file.write_text(f"{link}\n")
    return f"Create the first administrator with the one-time link in {file}"
