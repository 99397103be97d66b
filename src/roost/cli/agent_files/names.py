"""Converts between the names in an agent file and the ids in a config."""

from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cached_property
from uuid import UUID

from roost.client import Roost


class Unresolved(Exception):
    """The name fits nothing, or more than one thing."""


class Directory:
    """The server's providers, skills or functions.

    They are listed at first use, so a key needs permission only for the kinds that the file names.
    """

    def __init__(self, noun: str, listing: Callable[[], Iterable[tuple[UUID, str]]]) -> None:
        self._noun, self._listing = noun, listing

    @cached_property
    def _names(self) -> dict[UUID, str]:
        return dict(self._listing())

    def id_of(self, name: str | None) -> UUID:
        """With no name, returns the only one, if there is exactly one."""
        found = [id for id, own in self._names.items() if name in (None, own, str(id))]
        if len(found) == 1:
            return found[0]
        if not self._names:
            raise Unresolved(f"this workspace has no {self._noun}")
        if name is None:
            raise Unresolved(f"is required. Choose from {_quoted(self._names.values())}")
        if found:
            raise Unresolved(f'{len(found)} {self._noun}s are named "{name}". Use an id: {_quoted(found)}')
        nearest = get_close_matches(name, set(self._names.values()), 5, cutoff=0)
        raise Unresolved(f'no {self._noun} is named "{name}". The nearest are {_quoted(nearest)}')

    def name_of(self, id: UUID) -> str:
        """Returns the name, or the id if the name is not unique."""
        name = self._names.get(id)
        return name if name and list(self._names.values()).count(name) == 1 else str(id)


class Names:
    def __init__(self, roost: Roost) -> None:
        self.providers = Directory(
            "model provider", lambda: ((p.id, p.display_name) for p in self._providers)
        )
        self.skills = Directory("skill", lambda: ((each.id, each.name) for each in roost.skills.list()))
        self.functions = Directory("function", lambda: ((f.id, f.name) for f in roost.functions.list()))
        self._providers = roost.providers.list().all()

    def format_of(self, provider_id: UUID) -> str:
        return next(each.format for each in self._providers if each.id == provider_id)


def _quoted(names: Iterable[object]) -> str:
    return ", ".join(f'"{name}"' for name in list(names)[:10])
