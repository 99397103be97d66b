"""`roost login` and `roost logout`."""

import os
import re
import socket
import sys
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from getpass import getpass

from roost.cli.messages import Exit, Failed
from roost.cli.remote import credentials
from roost.cli.remote.connection import chosen_url, explained, new_client
from roost.cli.terminal.screen import ask, note, say
from roost.cli.text_files import standard_input
from roost.client import Forbidden, Roost
from roost.protocol.api_keys import KeyPermission
from roost.protocol.people import Workspace
from roost.transcript.escaping import one_line

KEY_DAYS = 90
PERMISSIONS: list[KeyPermission] = [
    "agent.read",
    "agent.publish",
    "session.create",
    "session.read",
    "session.manage",
    "skill.read",
    "skill.manage",
    "function.read",
    "function.manage",
    "model_provider.read",
    "usage.read",
]

_PRIVATE = re.compile(r"https://.*|http://(localhost|127(\.\d+){3}|\[::1\])([:/].*)?", re.IGNORECASE)


def log_in(url: str | None, *, email: str | None, workspace: str | None, with_key: bool) -> None:
    if with_key and (email or workspace):
        raise Failed(Exit.MISTAKE, "A key has its own workspace, so --with-key takes no other flag.")
    with explained():
        saved, url = credentials.load(), chosen_url(url)
        if not _PRIVATE.fullmatch(url):
            note(f"Warning: {url} is plain HTTP, so others on the network can read what you send.")
        with new_client(url, "") as roost:
            roost.check_health()  # before anyone types a password
            key = _given_key(url) if with_key else _new_key(roost, email, workspace)
        saved.url, saved.keys[url] = url, key
        credentials.save(saved)
        say(f"Logged in to {url}. The key is in {credentials.path()}")
        for name in ("ROOST_URL", "ROOST_API_KEY"):
            if os.environ.get(name, "").strip() not in ("", url, key):
                note(f"{name} is set, and wins over this login.")


def log_out(url: str | None) -> None:
    with explained():
        saved, url = credentials.load(), chosen_url(url)
        if saved.keys.pop(url, None) is None:
            say(f"No key is saved for {url}.")
            return
        # `saved.url` stays, so that the next command does not go to another server unasked.
        credentials.save(saved)
        say(f"Logged out of {url}. Any copy of the key works until it is revoked, under Settings > API keys.")


def _given_key(url: str) -> str:
    key = _secret("API key").strip()
    # A key is valid even if it may not list agents.
    with new_client(url, key) as roost, suppress(Forbidden):
        roost.agents.list(limit=1).first()
    return key


def _new_key(roost: Roost, email: str | None, workspace: str | None) -> str:
    if not email and not sys.stdin.isatty():
        raise Failed(Exit.MISTAKE, "There is no terminal to ask on, so give --email or --with-key.")
    if not email and roost.auth.methods().sso:
        note("With single sign-on, make a key under Settings > API keys and run roost login --with-key.")
    email = email or ask("Email: ")
    roost.auth.sign_in(email=email, password=_secret("Password"))
    try:
        chosen = roost.workspaces.find(workspace) if workspace else _choose(roost)
        roost.workspace_id = chosen.id
        key = roost.api_keys.create(
            label=f"{email} on {socket.gethostname()}"[:200],
            permissions=PERMISSIONS,
            expires_at=datetime.now(UTC) + timedelta(days=KEY_DAYS),
        )
    finally:
        roost.auth.sign_out()
    say(one_line(f'Made the key "{key.label}" in {chosen.name}. It expires in {KEY_DAYS} days.'))
    return key.secret


def _choose(roost: Roost) -> Workspace:
    joined = [each for each in roost.workspaces.list(order="asc") if each.role]
    if not joined:
        raise Failed(Exit.NOT_ALLOWED, "You are in no workspace. Ask an administrator to add you to one.")
    if len(joined) == 1:
        return joined[0]
    if not sys.stdin.isatty():
        names = one_line(", ".join(each.name for each in joined))
        raise Failed(Exit.MISTAKE, f"Choose a workspace with --workspace: {names}")
    numbered = {str(number): each for number, each in enumerate(joined, 1)}
    for number, each in numbered.items():
        note(f"  {number}. {one_line(each.name)}")
    while (typed := ask(f"Workspace [1-{len(joined)}]: ")) not in numbered:
        pass
    return numbered[typed]


def _secret(name: str) -> str:
    """Never from an argument, which other users and the shell's history would see."""
    secret = getpass(f"{name}: ") if sys.stdin.isatty() else standard_input().partition("\n")[0]
    if not secret.strip():
        raise Failed(Exit.MISTAKE, f"{name}: nothing was given.")
    return secret
