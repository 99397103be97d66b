"""`roost serve`: from the settings to a ready server, and back down on a signal."""

import asyncio
import logging
import socket
import sys

from roost.app import StartupError, open_roost
from roost.cli import first_model, starter
from roost.cli.first_model import Choice
from roost.cli.listener import Listener, bind, origin_of
from roost.cli.messages import CommandError, tell
from roost.models.embedded.files import LocalModelError
from roost.models.embedded.memory import remember
from roost.settings import Settings
from roost.store.faults import StorageFault
from roost.workspace.bootstrap import setup_token

if sys.platform == "win32":
    from asyncio import new_event_loop
else:
    from uvloop import new_event_loop


def run(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("roost").setLevel(logging.INFO)
    # Bound first, so that nobody waits for a download only to learn that the port is taken.
    with bind(settings.host, settings.port) as listening:
        try:
            choice = first_model.choose(settings)
            with asyncio.Runner(loop_factory=new_event_loop) as runner:
                runner.run(_serve(settings, listening, choice))
        except (StartupError, LocalModelError, StorageFault) as error:
            raise CommandError(str(error)) from None


async def _serve(settings: Settings, listening: socket.socket, choice: Choice) -> None:
    port = listening.getsockname()[1]
    async with open_roost(settings, port=port, local=choice.local) as roost:
        database = roost.services.database
        if choice.memory:
            remember(settings, choice.memory)
        local = choice.local if choice.local_is_for_starter else None
        notes = await starter.apply(roost.services, roost.models, choice.remote, local)
        if not notes and not await database.write(starter.has_provider):
            notes.append(first_model.how_to_get_a_model())

        origin = origin_of(settings.host, port)
        notes.append(f"Roost is ready at {origin}")
        if token := await database.write(setup_token):
            link = f"{settings.public_url or origin}/setup#token={token}"
            notes.append(f"Create the first administrator with this one-time link:\n  {link}")

        def on_ready() -> None:
            tell("\n".join(notes))
            if not choice.remote:
                roost.services.providers.local.start()

        await Listener(roost, on_ready).serve([listening])
