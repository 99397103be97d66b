"""`roost admin`: commands that work on the database directly."""

import asyncio
import json

from roost.app import StartupError, open_database
from roost.cli.messages import BadSetting, CommandError
from roost.protocol.errors import InvalidRequest, RoostError
from roost.settings import Settings
from roost.workspace.bootstrap import bootstrap


def print_credentials(settings: Settings, email: str) -> None:
    try:
        print(asyncio.run(_credentials(settings, email)))
    except InvalidRequest as error:
        raise BadSetting(str(error)) from None
    except (StartupError, RoostError) as error:
        raise CommandError(str(error)) from None


async def _credentials(settings: Settings, email: str) -> str:
    database = open_database(settings)
    try:
        made = await database.write(lambda tx: bootstrap(tx, email))
    finally:
        await database.close()
    return json.dumps(made)
