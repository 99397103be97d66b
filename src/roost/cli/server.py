"""`roost serve`: from the settings to a ready server, and back down on a signal."""

import logging
import socket

import uvloop

from roost.app import StartupError, open_roost
from roost.cli.errors import CommandError
from roost.cli.listener import Listener, bind, origin_of
from roost.settings import Settings
from roost.workspace.bootstrap import setup_token


def run(settings: Settings) -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(name)s: %(message)s")
    logging.getLogger("roost").setLevel(logging.INFO)
    with bind(settings.host, settings.port) as listening:
        try:
            uvloop.run(_serve(settings, listening))
        except StartupError as error:
            raise CommandError(str(error)) from None


async def _serve(settings: Settings, listening: socket.socket) -> None:
    port = listening.getsockname()[1]
    origin = origin_of(settings.host, port)
    async with open_roost(settings, port=port) as roost:
        token = await roost.services.database.write(setup_token)

        def announce() -> None:
            lines = [f"Roost is ready at {origin}"]
            if token:
                link = f"{settings.public_url or origin}/setup#token={token}"
                lines.append(f"Create the first administrator with this one-time link:\n  {link}")
            print("\n".join(lines), flush=True)

        await Listener(roost, announce).serve([listening])
