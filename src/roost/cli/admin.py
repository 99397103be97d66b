"""`roost admin`: commands that work on the database directly."""

import asyncio
import json
from collections.abc import Callable
from typing import TypeVar

from roost.app import StartupError, open_database
from roost.cli.flags import public_origin
from roost.cli.listener import origin_of
from roost.cli.messages import BadSetting, CommandError
from roost.protocol.errors import InvalidRequest, RoostError
from roost.settings import Settings
from roost.store.database import Tx
from roost.workspace.bootstrap import bootstrap
from roost.workspace.passwords import begin_reset

T = TypeVar("T")


def print_credentials(settings: Settings, email: str) -> None:
    print(json.dumps(_write(settings, lambda tx: bootstrap(tx, email))))


def print_reset_link(settings: Settings, email: str) -> None:
    require_data(settings)
    origin = public_origin(settings) or origin_of(settings.host, settings.port)
    token = _write(settings, lambda tx: begin_reset(tx, email))
    print(f"{origin}/reset#token={token}")


def require_data(settings: Settings) -> None:
    """Opening the database in a mistaken place would make an empty one there."""
    if settings.database_url is None and not settings.data.is_dir():
        raise BadSetting(f"There is no data directory {settings.data}. Name it with --data.")


def _write(settings: Settings, work: Callable[[Tx], T]) -> T:
    async def write() -> T:
        database = open_database(settings)
        try:
            return await database.write(work)
        finally:
            await database.close()

    try:
        return asyncio.run(write())
    except InvalidRequest as error:
        raise BadSetting(str(error)) from None
    except (StartupError, RoostError) as error:
        raise CommandError(str(error)) from None
