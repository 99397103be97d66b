"""`roost admin rotate-key`: every stored secret, encrypted again under a new master key."""

import asyncio

import sqlalchemy as sa

from roost.cli.admin import require_data
from roost.cli.messages import BadSetting, CommandError, tell
from roost.db.database import Database
from roost.db.faults import StorageFault
from roost.db.scrub import scrub
from roost.identity import master_key
from roost.security import keys
from roost.security.keys import MasterKey, MasterKeyError
from roost.settings import Settings
from roost.startup import StartupError, alone, open_database

NEW_KEY = "ROOST_NEW_SECRET_KEY"


def rotate_key(settings: Settings) -> None:
    secret = _new_secret(settings)
    require_data(settings)
    try:
        with alone(settings):
            # As a single server, whose transactions may take as long as they need.
            asyncio.run(_rotate(settings.model_copy(update={"valkey_url": None}), secret))
    except (StartupError, MasterKeyError) as error:
        raise CommandError(str(error)) from None
    except (OSError, sa.exc.OperationalError, StorageFault) as error:
        cause = getattr(error.__cause__ if isinstance(error, StorageFault) else error, "orig", error)
        raise CommandError(f"The rotation stopped: {cause}. Nothing is lost. Run it again.") from None


def _new_secret(settings: Settings) -> str:
    if settings.new_secret_key is None:
        if settings.secret_key is None:
            return keys.generate_secret()
        raise BadSetting(
            f"The master key is in ROOST_SECRET_KEY, so put the new one in {NEW_KEY}. "
            "Make one with: openssl rand -hex 32"
        )
    if settings.new_secret_key == settings.secret_key:
        raise BadSetting(f"{NEW_KEY} is the same as ROOST_SECRET_KEY.")
    secret = settings.new_secret_key.get_secret_value().strip()
    try:
        keys.check_length(secret, NEW_KEY)
    except MasterKeyError as error:
        raise BadSetting(str(error)) from None
    return secret


async def _rotate(settings: Settings, secret: str) -> None:
    database = open_database(settings)
    try:
        await _change_key(database, settings, secret)
        if settings.secret_key is not None:
            tell(f"Before the next start, set ROOST_SECRET_KEY to the new key and unset {NEW_KEY}.")
        if settings.database_url is None and not scrub(database.engine):
            raise CommandError(
                "Another program is reading the database, so its files still hold secrets under the old key. "
                "Close that program, and run this again."
            )
    finally:
        await database.close()


async def _change_key(database: Database, settings: Settings, secret: str) -> None:
    if not await database.write(master_key.has_key):
        raise CommandError("No server has started on this database, so it has no master key to rotate.")
    old, new = await database.write(lambda tx: master_key.unlock(tx, settings)), MasterKey(secret)
    if old.fingerprint == new.fingerprint:
        tell(f"Every secret is already encrypted under the key in {NEW_KEY}.")
        return
    in_file = settings.secret_key is None
    if in_file:
        keys.stage_key_file(settings.data, secret, old)
    columns = master_key.secret_columns(database.engine)
    try:
        count = await database.write(lambda tx: master_key.rotate(tx, columns, old, new))
    except MasterKeyError as error:
        raise CommandError(f"{error} Replace or delete it first. The key was not changed.") from None
    tell(f"Secrets encrypted under the new master key: {count}")
    if in_file:
        retired = keys.install_key_file(settings.data, old)
        tell(f"The new key is in {settings.data / keys.KEY_FILE}. Back it up.")
        tell(f"The old key is in {retired}. Earlier backups need it, so move it to where you keep keys.")
