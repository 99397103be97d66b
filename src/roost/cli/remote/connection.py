"""Connects a command to its server, and maps the client's errors to exit codes."""

import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from roost import client
from roost.cli.messages import Exit, Failed
from roost.cli.remote import credentials
from roost.client import AsyncRoost, Roost
from roost.transcript.escaping import one_line

RETRY_SECS = 15  # long enough for a restart, and short enough for someone who is watching

_EXITS: dict[type[client.RoostError], Exit] = {
    client.InvalidRequest: Exit.MISTAKE,
    client.Unauthorized: Exit.NOT_ALLOWED,
    client.Forbidden: Exit.NOT_ALLOWED,
    client.NotFound: Exit.NOT_FOUND,
    client.Conflict: Exit.CONFLICT,
    client.Unreachable: Exit.UNREACHABLE,
    client.UnexpectedAnswer: Exit.UNREACHABLE,
    client.RunFailed: Exit.RUN_FAILED,
    client.RunCancelled: Exit.RUN_FAILED,
}


def chosen_url(given: str | None = None) -> str:
    """The server's URL, normalized as the client does it, so that it matches the saved key."""
    return new_client(given or _variable("ROOST_URL") or credentials.load().url, "").url


def new_client(url: str | None, key: str) -> Roost:
    try:
        return Roost(url, key, retry_secs=RETRY_SECS)
    except ValueError as error:
        raise Failed(Exit.MISTAKE, str(error)) from None


@contextmanager
def connected() -> Iterator[Roost]:
    with explained(), new_client(*_url_and_key()) as roost:
        try:
            yield roost
        except client.Unauthorized as refusal:
            if _variable("ROOST_API_KEY"):
                message = f"{roost.url} refused the key in ROOST_API_KEY. {refusal}"
            else:
                message = f"{roost.url} refused the saved key. {refusal} Run roost login."
            raise Failed(Exit.NOT_ALLOWED, one_line(message)) from None


def async_client() -> AsyncRoost:
    """Call within `connected`, for a command that does several things at once."""
    return AsyncRoost(*_url_and_key(), retry_secs=RETRY_SECS)


@contextmanager
def explained() -> Iterator[None]:
    if re.search(r"[\ud800-\udfff]", "".join(sys.argv[1:])):
        raise Failed(Exit.MISTAKE, f"An argument is not {sys.getfilesystemencoding()} text.")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # the locale may lack characters that a reply has
    try:
        yield
    except client.RoostError as error:
        raise Failed(_exit_for(error), one_line(str(error))) from None
    except BrokenPipeError:
        raise  # as under `head`. Typer ends quietly
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
        raise Failed(Exit.FAILED, one_line(cause)) from None


def _exit_for(error: client.RoostError) -> Exit:
    if isinstance(error, client.ApiError) and error.status in (502, 503, 504):
        return Exit.UNREACHABLE
    return _EXITS.get(type(error), Exit.FAILED)


def _url_and_key() -> tuple[str, str]:
    """A saved key goes only to the URL that it was saved for."""
    url = chosen_url()
    if key := _variable("ROOST_API_KEY") or credentials.load().keys.get(url):
        return url, key
    raise Failed(Exit.NOT_ALLOWED, f"You are not logged in to {url}. Run roost login, or set ROOST_API_KEY.")


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()
