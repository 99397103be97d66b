"""`roost migrate-to-cluster`."""

from pydantic import SecretStr

from roost.admin.migrate_to_cluster import move
from roost.cli.backup import explained
from roost.cli.messages import BadSetting, tell
from roost.models.embedded.files import NOT_IN_A_CLUSTER
from roost.models.embedded.saved_choice import CHOICE_FILE, SavedChoice
from roost.security.keys import KEY_FILE
from roost.settings import Settings
from roost.startup import StartupError, database_url


def migrate_to_cluster(settings: Settings, from_database_url: str | None) -> None:
    """`settings` describe the cluster, except `data`, which is the old server's directory."""
    needed = ("database_url", "blob_url", "volume_dir")
    if missing := [f"ROOST_{name.upper()}" for name in needed if not getattr(settings, name)]:
        raise BadSetting(f"Say where the cluster's data goes, with {', '.join(missing)}.")
    own_database = SecretStr(from_database_url.strip()) if from_database_url else None
    source = settings.model_copy(
        update={"database_url": own_database, "valkey_url": None, "blob_url": None, "volume_dir": None}
    )
    try:
        database_url(source)
    except StartupError as error:
        raise BadSetting(str(error).replace("--database-url", "--from-database-url")) from None
    with explained("The move stopped, and can be run again"):
        move(source, settings, tell)
    tell(f"The move is complete, and {settings.data} is as it was.")
    if settings.secret_key:
        tell("Give every node the same ROOST_SECRET_KEY as this command had.")
    elif (key_file := settings.data / KEY_FILE).exists():
        tell(f"The master key was not copied. Give every node what is in {key_file} as ROOST_SECRET_KEY.")
    if _has_local_model(settings):
        tell(f"The local model was not moved, so agents that use it will fail. {NOT_IN_A_CLUSTER}")
    tell("Once the cluster has started, never start the old server: both would go on with the open runs.")


def _has_local_model(settings: Settings) -> bool:
    try:
        return SavedChoice.model_validate_json((settings.data / CHOICE_FILE).read_bytes()).model is not None
    except (OSError, ValueError):
        return False
