"""Who did something in a session, as its log records it."""

from typing import NamedTuple


class Actor(NamedTuple):
    id: str | None  # of a user, an API key or a session token
    name: str | None  # a session token has none


SYSTEM = Actor(None, None)  # Roost itself, as when a deadline passes
