"""The saved logins: an API key for each server's URL, in a file that its owner alone can read."""

import os
import tempfile
from pathlib import Path

from pydantic import BaseModel, ValidationError

from roost.cli.messages import Exit, Failed


class Credentials(BaseModel):
    url: str | None = None  # of the latest login
    keys: dict[str, str] = {}


def path() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "roost", "credentials.json")


def load() -> Credentials:
    try:
        return Credentials.model_validate_json(path().read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Credentials()
    except (ValidationError, UnicodeError):
        raise Failed(Exit.NOT_ALLOWED, f"{path()} is damaged. Delete it, and run roost login.") from None


def save(credentials: Credentials) -> None:
    path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A temporary file is created with mode 0600, so the keys are never readable by others.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path().parent, delete=False) as draft:
        draft.write(credentials.model_dump_json(indent=2) + "\n")
    Path(draft.name).replace(path())
