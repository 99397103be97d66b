"""`roost admin`: commands that work on the database directly."""

import asyncio
import json
import sys
from collections.abc import Callable
from typing import TypeVar

from roost.cli.flags import public_origin
from roost.cli.http_server import origin_of
from roost.cli.messages import BadSetting, CommandError
from roost.db.database import Tx
from roost.identity.bootstrap import bootstrap
from roost.identity.passwords import begin_reset
from roost.protocol.errors import InvalidRequest, RoostError
from roost.protocol.people import Owned, OwnedKey, OwnedWebhook
from roost.settings import Settings
from roost.startup import StartupError, open_database
from roost.transcript.escaping import one_line

T = TypeVar("T")


def print_credentials(settings: Settings, email: str) -> None:
    print(json.dumps(_write(settings, lambda tx: bootstrap(tx, email))))


def print_reset_link(settings: Settings, email: str) -> None:
    from roost.app import OWNERSHIP  # imports every feature, which the other commands do not need

    require_data(settings)
    origin = public_origin(settings) or origin_of(settings.host, settings.port)
    token, owned = _write(settings, lambda tx: begin_reset(tx, OWNERSHIP, email))
    print(f"{origin}/reset#token={token}")
    if lines := _describe(owned):
        heading = (
            "These API keys and webhooks of theirs still work. "
            "If the password was stolen, end any that they did not make, under Settings in the console:"
        )
        print(heading, *lines, sep="\n  ", file=sys.stderr)


def _describe(owned: Owned) -> list[str]:
    named: list[tuple[OwnedKey | OwnedWebhook, str, str]] = [
        *((key, f"API key {key.prefix}", key.label) for key in owned.api_keys),
        *((hook, f"Webhook to {hook.host}", hook.display_name) for hook in owned.webhooks),
    ]
    return [
        one_line(
            f'{what} "{label}", made {each.created_at:%Y-%m-%d %H:%M} UTC in workspace {each.workspace_id}'
        )
        for each, what, label in named
    ]


def require_data(settings: Settings) -> None:
    """Refuses a missing data directory, since opening the database would create an empty one there."""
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
