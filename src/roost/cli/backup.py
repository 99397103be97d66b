"""`roost backup`, `roost restore` and `roost admin end-open-runs`."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from roost.admin.backup import back_up
from roost.admin.backup_file import Refused, key_beside
from roost.admin.open_runs import after_restore
from roost.admin.restore import restore
from roost.cli.admin import require_data
from roost.cli.messages import BadSetting, CommandError, tell
from roost.db.database import opened
from roost.db.faults import StorageFault
from roost.db.migrate import migrate
from roost.security.keys import MasterKeyError
from roost.settings import MIB, Settings
from roost.startup import StartupError, alone, database_url, opening_database
from roost.storage.storage_identity import BadLocation

KEY_NOTES = {
    "beside": "Its master key is in {key}. Store the two apart: together they open every stored secret.",
    "left out": "It does not hold the master key. Keep that elsewhere: a restore needs it.",
    "none yet": "No server has started on this database, so it has no master key yet.",
}


def make_backup(settings: Settings, path: Path, *, with_key: bool) -> None:
    require_data(settings)
    with explained("No backup was made"):
        made = back_up(settings, path, with_key=with_key)
    tell(f"Backed up to {path} ({path.stat().st_size / MIB:.1f} MiB). Sessions: {made.sessions}")
    tell(KEY_NOTES[made.key].format(key=key_beside(path)))
    for warning in made.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def restore_backup(settings: Settings, path: Path, *, key_file: Path | None, resume_runs: bool) -> None:
    if key_file and settings.secret_key:
        raise BadSetting("Give the master key with --key-file or in ROOST_SECRET_KEY, not both.")
    with explained("Nothing was restored"):
        restored = restore(settings, path, key_file=key_file, resume_runs=resume_runs)
    tell(f"Restored {settings.data} to how it was at {restored.made_at:%Y-%m-%d %H:%M:%S} UTC.")
    if restored.ended_runs:
        tell(f"Open runs that were ended, since they may have gone on afterwards: {restored.ended_runs}")
    tell("Keys, members and sessions that were deleted since then are back. Delete them again.")


def end_open_runs(settings: Settings) -> None:
    require_data(settings)
    with explained("No run was ended"), alone(settings), opened(database_url(settings)) as engine:
        migrate(engine)
        tell(f"Open runs that were ended: {after_restore(engine)}")


@contextmanager
def explained(outcome: str) -> Iterator[None]:
    """Turns the errors of a command on the data into messages. `outcome` says what did not happen."""
    # So that SIGTERM cleans up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with opening_database():
            try:
                yield
            except (OSError, sa.exc.DBAPIError, StorageFault) as error:
                cause = " ".join(str(getattr(error, "orig", error)).split())
                raise CommandError(f"{outcome}: {cause}") from None
    except (Refused, StartupError, MasterKeyError, BadLocation) as error:
        raise CommandError(str(error)) from None
